"""The triplet loss (Schroff et al., 2015) on cosines."""

import torch
from torch import Tensor, nn

from ..bounds import NonNegative, checked
from ..defaults import defaults_of
from .contract import in_fp32

_DEFAULTS = defaults_of("loss/triplet", "triplet")


class TripletLoss(nn.Module):
    """Each anchor must be nearer to its positive than to its negative, by `margin`.

    >>> anchors, others = torch.tensor([[1.0, 0.0]]), torch.tensor([[0.0, 1.0]])
    >>> TripletLoss(margin=0.25)(anchors, others, others).item()
    0.25
    """

    takes = "triplets"

    @checked("loss")
    def __init__(self, margin: NonNegative = _DEFAULTS["margin"]) -> None:
        super().__init__()
        self.margin = margin

    @in_fp32
    def forward(self, anchors: Tensor, positives: Tensor, negatives: Tensor) -> Tensor:
        """All are [batch, size]."""
        lead = torch.cosine_similarity(anchors, positives) - torch.cosine_similarity(anchors, negatives)
        return (self.margin - lead).relu().mean()
