"""LightningModules: one base and a thin subclass for each task."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
