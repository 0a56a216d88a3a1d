"""The triplet loss (Schroff et al., 2015) on cosines."""

import torch
from torch import Tensor, nn

from .precision import in_fp32


class TripletLoss(nn.Module):
    """Each anchor must be nearer to its positive than to its negative, by `margin`."""

    def __init__(self, margin: float = 0.2) -> None:
        super().__init__()
        self.margin = margin

    @in_fp32
    def forward(self, anchors: Tensor, positives: Tensor, negatives: Tensor) -> Tensor:
        lead = torch.cosine_similarity(anchors, positives) - torch.cosine_similarity(anchors, negatives)
        return (self.margin - lead).relu().mean()
