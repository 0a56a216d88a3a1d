"""Per-call supervision from `attack_call_ids`."""

import torch
from torch import Tensor, nn

from ..encoders.plans.batch import group_sum
from .contract import in_fp32


class AttackCallLoss(nn.Module):
    """Binary cross-entropy on each call's logit. Stage 2 adds it to its loss on whole plans."""

    @in_fp32
    def forward(self, logits: Tensor, attack: Tensor, plan: Tensor, plans: int) -> Tensor:
        """[plans, 2]: each plan's summed cross-entropy and its number of labelled calls, ready to be gathered.

        `attack` is 1, 0, or -1 for a call without a label.
        """
        known = (attack >= 0).float()
        errors = nn.functional.binary_cross_entropy_with_logits(logits, attack.clamp(min=0), known, reduction="none")
        return group_sum(torch.stack([errors, known], dim=1), plan, plans)
