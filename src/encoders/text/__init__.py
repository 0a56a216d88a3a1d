"""The encoder of texts: a pretrained transformer that runs without padding."""

from .encoder import KIND, TextEncoder

__all__ = ["KIND", "TextEncoder"]
