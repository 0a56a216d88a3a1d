"""The encoder of texts: a pretrained transformer that runs without padding."""

from .encoder import TextEncoder

__all__ = ["TextEncoder"]
