"""LightningModules: one base and a thin subclass for each task."""
