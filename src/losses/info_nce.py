"""Symmetric InfoNCE, as in CLIP (Radford et al., 2021)."""

import torch
from torch import Tensor, nn

from .precision import in_fp32


class SymmetricInfoNCE(nn.Module):
    """For pairs: each anchor must pick its own positive out of the batch, and each positive its anchor."""

    @in_fp32
    def forward(
        self, anchors: Tensor, positives: Tensor, scale: Tensor | float = 20.0, related: Tensor | None = None
    ) -> Tensor:
        """Both sides are [pairs, size]. `related[i, j]` takes pair j out of pair i's negatives."""
        logits = nn.functional.normalize(anchors, dim=1) @ nn.functional.normalize(positives, dim=1).T * scale
        own = torch.arange(len(logits), device=logits.device)
        if related is not None:
            logits = logits.masked_fill(related & (own[:, None] != own), -torch.inf)
        return (nn.functional.cross_entropy(logits, own) + nn.functional.cross_entropy(logits.T, own)) / 2
