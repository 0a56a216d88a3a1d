"""A loss on the correlation between cosines and labels."""

import torch
from torch import Tensor, nn

from .contract import in_fp32


class PearsonLoss(nn.Module):
    """One less the correlation between cosines and graded labels.

    It does not ask for the labels' scale, so it disturbs the vectors' meaning less than regression does.

    >>> round(PearsonLoss()(torch.tensor([0.1, 0.2, 0.3]), torch.tensor([1.0, 0.5, 0.0])).item(), 3)
    2.0
    """

    takes = "label_matrix"

    @in_fp32
    def forward(self, cosines: Tensor, labels: Tensor, weights: Tensor | None = None) -> Tensor:
        """All have one shape, such as [pairs] or [batch, batch]."""
        weights = torch.ones_like(labels) if weights is None else weights
        weights = weights / weights.sum().clamp(min=1e-12)
        first, second = (values - (weights * values).sum() for values in (cosines, labels))
        spread = (weights * first**2).sum() * (weights * second**2).sum()
        return 1 - (weights * first * second).sum() / (spread + 1e-12).sqrt()
