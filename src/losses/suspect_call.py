"""Supervision of a run through its most suspect call."""

import torch
from torch import Tensor, nn

from ..encoders.plans.batch import group_max
from .contract import in_fp32


class SuspectCallLoss(nn.Module):
    """Binary cross-entropy on each run's highest call logit, which is what a threshold will meet.

    So a benign run counts once, however long it is, and one call is enough to give a hijack away. In a hijacked run
    only the attack calls compete, if any is known. It takes and gives what `AttackCallLoss` does.

    >>> logits, attack = torch.tensor([9.0, 0.0, -9.0, 0.0]), torch.tensor([-1.0, 1, 0, 0])
    >>> SuspectCallLoss()(logits, attack, torch.tensor([0, 0, 1, 1]), 2)
    tensor([[0.6931, 1.0000],
            [0.6931, 1.0000]])
    """

    @in_fp32
    def forward(self, logits: Tensor, attack: Tensor, plan: Tensor, plans: int) -> Tensor:
        competes = attack == group_max(attack, plan, plans)[plan]
        highest = group_max(logits.masked_fill(~competes, -torch.inf), plan, plans)
        is_hijacked = group_max(attack.abs(), plan, plans)
        errors = nn.functional.binary_cross_entropy_with_logits(highest, is_hijacked, reduction="none")
        return torch.stack([errors, torch.ones_like(errors)], dim=1)
