"""Agent traces as plans, their provenance, and the detector."""
