"""VICReg (Bardes et al., 2022)."""

import torch
from torch import Tensor, nn

from ..bounds import NonNegative, checked
from ..defaults import defaults_of
from .contract import in_fp32

_DEFAULTS = defaults_of("loss/vicreg")
_MOST_ENTRIES_A_ROW = 4  # the paper has 8,192 for 2,048


class VICReg(nn.Module):
    """For two views and no labels: the views agree, each dimension varies, and dimensions are uncorrelated.

    Args:
        invariance, variance, covariance: The weights of those three terms. The paper's `covariance` is 1. So is None,
            but where the size is over four times the rows, it is the rows over the size. So few rows correlate by
            chance, and the cheapest way to lower that is to shrink all vectors toward one point.

    >>> collapsed = torch.zeros(4, 2)
    >>> round(VICReg()(collapsed, collapsed).item(), 2)
    24.75
    """

    takes = "pairs"

    @checked("loss")
    def __init__(
        self,
        invariance: NonNegative = _DEFAULTS["invariance"],
        variance: NonNegative = _DEFAULTS["variance"],
        covariance: NonNegative | None = _DEFAULTS["covariance"],
        epsilon: NonNegative = _DEFAULTS["epsilon"],
    ) -> None:
        super().__init__()
        self.invariance, self.variance, self.covariance, self.epsilon = invariance, variance, covariance, epsilon

    @in_fp32
    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        """Both views are [rows, size]."""
        loss = self.invariance * nn.functional.mse_loss(first, second)
        (rows, size), weight = first.shape, self.covariance
        if weight is None:
            weight = (rows - 1) / size if size > _MOST_ENTRIES_A_ROW * rows else 1.0
        for view in (first, second):
            centred = view - view.mean(0)
            covariances = centred.T @ centred / (len(view) - 1)
            variances = covariances.diagonal()
            loss = loss + self.variance * torch.relu(1 - (variances + self.epsilon).sqrt()).mean() / 2
            loss = loss + weight * (covariances.square().sum() - variances.square().sum()) / view.shape[1]
        return loss
