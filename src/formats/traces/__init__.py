"""Logs of an agent's run, and the verdicts on them."""
