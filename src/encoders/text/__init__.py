"""The encoder of texts: a pretrained transformer that runs without padding."""

from lazy_loader import attach_stub

# `TextEncoder` imports transformers, which takes seconds, and which `load_encoder` can mostly do without.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
