"""Grouping messages into states, and how conversations move between those."""
