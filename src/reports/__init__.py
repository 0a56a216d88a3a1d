"""Plots and pages, shared by commands and notebooks."""
