"""LightningDataModules, whose batches depend on the seed and the step alone."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
