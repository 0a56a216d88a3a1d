"""Symmetric InfoNCE."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from .contract import Pairs, Triplets, in_fp32


class SymmetricInfoNCE(nn.Module):
    """Each anchor must pick its own positive out of the batch, and each positive its anchor.

    This is the loss of CLIP (Radford et al., 2021). It needs only pairs, and learns more from a larger batch.

    >>> vectors = torch.eye(2)
    >>> round(SymmetricInfoNCE()(vectors, vectors, scale=1.0).item(), 4)
    0.3133
    """

    takes = "pairs"
    uses_temperature = True

    @in_fp32
    def forward(
        self,
        anchors: Tensor,
        positives: Tensor,
        scale: Tensor | float = 20.0,
        related: Tensor | None = None,
        negatives: Tensor | None = None,
    ) -> Tensor:
        """
        Args:
            anchors, positives: [pairs, size].
            scale: The inverse of the temperature.
            related: [pairs, pairs]. True at [i, j] takes pair j out of pair i's negatives.
            negatives: [any, size] hard negatives, which every anchor must also reject.
        """
        if isinstance(scale, Tensor) and scale.shape == anchors.shape:  # called as losses on triplets are
            return self.forward(anchors, positives, related=related, negatives=scale)
        anchors = normalize(anchors, dim=1)
        logits = anchors @ normalize(positives, dim=1).T * scale
        own = torch.arange(len(logits), device=logits.device)
        if related is not None:
            logits = logits.masked_fill(related & (own[:, None] != own), -torch.inf)
        of_anchors = logits
        if negatives is not None:
            of_anchors = torch.cat([logits, anchors @ normalize(negatives, dim=1).T * scale], dim=1)
        return (cross_entropy(of_anchors, own) + cross_entropy(logits.T, own)) / 2

    def on_batch(self, pairs: Pairs) -> Tensor:
        extras: dict[str, Any] = {"negatives": pairs.negatives} if isinstance(pairs, Triplets) else {}
        if pairs.scale is None:
            return self(pairs.anchors, pairs.positives, related=pairs.related, **extras)
        return self(pairs.anchors, pairs.positives, pairs.scale, pairs.related, **extras)
