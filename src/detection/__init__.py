"""Spotting hijacked agent runs: the provenance of tool calls, the detector and its evaluation."""
