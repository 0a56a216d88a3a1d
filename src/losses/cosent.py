"""CoSENT, a ranking loss for graded labels."""

import torch
from torch import Tensor, nn

from ..bounds import NonNegative, checked
from ..defaults import defaults_of
from .contract import in_fp32

_DEFAULTS = defaults_of("loss/cosent", "cosent")


class CoSENTLoss(nn.Module):
    """Of any two pairs, the one with the higher label must have the higher cosine (Su, 2022).

    Only the labels' order counts, as in Spearman's correlation, so they may have any scale.

    >>> round(CoSENTLoss(scale=1.0)(torch.tensor([0.5, 0.5]), torch.tensor([5.0, 1.0])).item(), 4)
    0.6931
    """

    takes = "labelled_pairs"

    @checked("loss")
    def __init__(self, scale: NonNegative = _DEFAULTS["scale"]) -> None:
        super().__init__()
        self.scale = scale

    @in_fp32
    def forward(self, cosines: Tensor, labels: Tensor) -> Tensor:
        """Both are [pairs]."""
        lead = self.scale * (cosines[:, None] - cosines)
        wrong_leads = lead.masked_fill(labels[:, None] >= labels, -torch.inf)
        return nn.functional.pad(wrong_leads.flatten(), (1, 0)).logsumexp(0)  # log(1 + the sum of their exponentials)
