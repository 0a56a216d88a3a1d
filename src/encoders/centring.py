"""Centring, which takes out what all vectors of a language share."""

from torch import Tensor, nn


def centre(vectors: Tensor, mean: Tensor | None = None) -> Tensor:
    """Subtract `mean`, by default the rows' own, and scale each row to unit length."""
    return nn.functional.normalize(vectors - (vectors.mean(0) if mean is None else mean), dim=-1)
