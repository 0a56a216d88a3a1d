"""Train contrastive encoders and put them to work."""

from lazy_loader import attach_stub

# The names in `__init__.pyi` are imported on first use, so that help loads no torch, and a model no Lightning.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
