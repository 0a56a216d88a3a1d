"""The published Stage 2 loss."""

import torch
from torch import Tensor, nn

from .precision import in_fp32


class AdversarialInfoNCE(nn.Module):
    """Each benign anchor must pick its own view. Only adversarial plans are negatives, never other benign ones."""

    @in_fp32
    def forward(self, anchors: Tensor, views: Tensor, negatives: Tensor, temperature: float = 0.07) -> Tensor:
        anchors, views, negatives = (nn.functional.normalize(each, dim=1) for each in (anchors, views, negatives))
        logits = torch.cat([(anchors * views).sum(1, keepdim=True), anchors @ negatives.T], dim=1) / temperature
        return -logits.log_softmax(1)[:, 0].mean()
