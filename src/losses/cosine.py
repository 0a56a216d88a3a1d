"""Regression of the cosine on the label: the published IRCP loss."""

from torch import Tensor, nn

from .contract import in_fp32


class CosineLoss(nn.Module):
    """The mean squared error between each pair's cosine and its label (Reimers and Gurevych, 2019).

    It forces the cosines onto the labels' scale. `PearsonLoss` does not, and so keeps more of the vectors' meaning.

    >>> import torch
    >>> CosineLoss()(torch.tensor([0.5, 1.0]), torch.tensor([0.0, 1.0])).item()
    0.125
    """

    takes = "labelled_pairs"

    @in_fp32
    def forward(self, cosines: Tensor, labels: Tensor) -> Tensor:
        """Both are [pairs]."""
        return nn.functional.mse_loss(cosines, labels)
