"""The contrastive loss (Hadsell et al., 2006) on cosine distance."""

from torch import Tensor, nn

from ..bounds import NonNegative, checked
from ..defaults import defaults_of
from .contract import LabelledPairs, in_fp32

_DEFAULTS = defaults_of("loss/contrastive", "contrastive")


class ContrastiveLoss(nn.Module):
    """For labels of 0 and 1: pulls similar pairs together, and pushes the others at least `margin` apart.

    >>> import torch
    >>> ContrastiveLoss(margin=0.5)(torch.tensor([1.0, 1.0]), torch.tensor([1.0, 0.0])).item()
    0.0625
    """

    takes = "labelled_pairs"

    @checked("loss")
    def __init__(self, margin: NonNegative = _DEFAULTS["margin"]) -> None:
        super().__init__()
        self.margin = margin

    @in_fp32
    def forward(self, cosines: Tensor, similar: Tensor) -> Tensor:
        """Both are [pairs]."""
        distances = 1 - cosines
        return (similar * distances**2 + (1 - similar) * (self.margin - distances).relu() ** 2).mean() / 2

    def on_batch(self, pairs: LabelledPairs) -> Tensor:
        return self(pairs.cosines, pairs.labels if pairs.is_similar is None else pairs.is_similar)
