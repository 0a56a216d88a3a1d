"""A loss of your own: each cosine in the batch is a yes-or-no question, as in SigLIP (Zhai et al., 2023)."""

from torch import nn


class SigmoidLoss(nn.Module):
    takes = "label_matrix"

    def __init__(self, scale=10.0, threshold=0.5):
        super().__init__()
        self.scale, self.threshold = scale, threshold

    def forward(self, cosines, labels, weights):
        logits = self.scale * (cosines - self.threshold)
        return nn.functional.binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum") / weights.sum()
