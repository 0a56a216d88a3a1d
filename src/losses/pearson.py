"""A loss on the correlation between cosines and labels."""

import torch
from torch import Tensor, nn

from .precision import in_fp32


class PearsonLoss(nn.Module):
    """For graded labels.

    It asks for their order and not for their scale, so it disturbs meaning less than regression.
    """

    @in_fp32
    def forward(self, cosines: Tensor, labels: Tensor, weights: Tensor | None = None) -> Tensor:
        """All have one shape. Returns 1 less the weighted correlation."""
        weights = torch.ones_like(labels) if weights is None else weights
        weights = weights / weights.sum().clamp(min=1e-12)
        first, second = (values - (weights * values).sum() for values in (cosines, labels))
        spread = (weights * first**2).sum() * (weights * second**2).sum()
        return 1 - (weights * first * second).sum() / (spread + 1e-12).sqrt()
