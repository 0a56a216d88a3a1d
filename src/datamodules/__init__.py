"""LightningDataModules, whose batches depend on the seed and the step alone."""
