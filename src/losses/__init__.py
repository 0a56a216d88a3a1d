"""Losses: tensors in, an fp32 scalar out. `contract.py` says how a loss declares its input."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
