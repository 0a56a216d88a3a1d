"""VICReg (Bardes et al., 2022)."""

import torch
from torch import Tensor, nn

from .precision import in_fp32


class VICReg(nn.Module):
    """For two views and no labels: the views agree, each dimension varies, and dimensions are uncorrelated."""

    def __init__(
        self, invariance: float = 25.0, variance: float = 25.0, covariance: float = 1.0, epsilon: float = 1e-4
    ) -> None:
        super().__init__()
        self.invariance, self.variance, self.covariance, self.epsilon = invariance, variance, covariance, epsilon

    @in_fp32
    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        """Both views are [rows, size]."""
        loss = self.invariance * nn.functional.mse_loss(first, second)
        for view in (first, second):
            centred = view - view.mean(0)
            covariances = centred.T @ centred / (len(view) - 1)
            variances = covariances.diagonal()
            loss = loss + self.variance * torch.relu(1 - (variances + self.epsilon).sqrt()).mean() / 2
            loss = loss + self.covariance * (covariances.square().sum() - variances.square().sum()) / view.shape[1]
        return loss
