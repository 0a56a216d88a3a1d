"""Regression of the cosine on the label: the published IRCP loss."""

from torch import Tensor, nn

from .precision import in_fp32


class CosineLoss(nn.Module):
    @in_fp32
    def forward(self, cosines: Tensor, labels: Tensor) -> Tensor:
        return nn.functional.mse_loss(cosines, labels)
