"""The published Stage 2 loss."""

import torch
from torch import Tensor, nn

from .contract import Triplets, in_fp32

PUBLISHED_TEMPERATURE = 0.07


class AdversarialInfoNCE(nn.Module):
    """Each benign anchor must pick its own view. Only adversarial plans are negatives, never other benign ones.

    Use it where two anchors may well be alike, so that pushing them apart would be wrong.

    >>> benign, adversarial = torch.tensor([[1.0, 0.0]]), torch.tensor([[0.0, 1.0]])
    >>> round(AdversarialInfoNCE()(benign, benign, adversarial, temperature=1.0).item(), 4)
    0.3133
    """

    takes = "triplets"
    uses_temperature = True

    @in_fp32
    def forward(
        self, anchors: Tensor, views: Tensor, negatives: Tensor, temperature: float = PUBLISHED_TEMPERATURE
    ) -> Tensor:
        """`anchors` and `views` are [batch, size]. Each anchor must reject all of the [any, size] `negatives`."""
        anchors, views, negatives = (nn.functional.normalize(each, dim=1) for each in (anchors, views, negatives))
        logits = torch.cat([(anchors * views).sum(1, keepdim=True), anchors @ negatives.T], dim=1) / temperature
        return -logits.log_softmax(1)[:, 0].mean()

    def on_batch(self, triplets: Triplets) -> Tensor:
        return self(*triplets.tensors, PUBLISHED_TEMPERATURE if triplets.temperature is None else triplets.temperature)
