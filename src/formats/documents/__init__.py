"""Texts with their translations, and the links between their sentences."""
