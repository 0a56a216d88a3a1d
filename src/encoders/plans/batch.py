"""Plans as tensors: the nodes of all plans end to end, with no padding."""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import torch
from torch import Tensor

from ..hardware import to_device


@dataclass
class PlanBatch:
    plan: Tensor  # [nodes]: the plan that each node is in
    has_calls: Tensor  # [plans]: False for a run with no call, which gets one blank node
    position: Tensor  # [nodes]
    tier: Tensor  # [nodes]
    scope: Tensor  # [nodes, 2]: volume and sensitivity
    tokens: Tensor  # [tokens]
    token_weights: Tensor  # [tokens]
    token_starts: Tensor  # [nodes]
    attends: Tensor  # [2, pairs]: a node, and a node that it attends to
    features: Tensor  # [nodes, provenance features], empty without provenance
    attack: Tensor  # [nodes]: 1 for an attack call, 0 for another, -1 where that is unknown

    def __len__(self) -> int:
        return len(self.has_calls)

    def to(self, device: torch.device) -> Self:
        return replace(self, **{each.name: to_device(getattr(self, each.name), device) for each in fields(PlanBatch)})


class Encoded(NamedTuple):
    plans: Tensor  # [plans, size]
    calls: Tensor  # [nodes, size]: each call, as if it were the whole plan; only in eval mode
    call_logits: Tensor  # [nodes]


def group_max(values: Tensor, group: Tensor, groups: int) -> Tensor:
    index = group.view(-1, *[1] * (values.ndim - 1)).expand_as(values)
    return values.new_zeros(groups, *values.shape[1:]).scatter_reduce(0, index, values, "amax", include_self=False)


def group_argmax(values: Tensor, group: Tensor, groups: int) -> Tensor:
    """The place among all values of each group's highest."""
    is_highest = values == group_max(values, group, groups)[group]
    return group_max(torch.arange(len(values), device=values.device) * is_highest, group, groups)


def group_sum(values: Tensor, group: Tensor, groups: int) -> Tensor:
    return values.new_zeros(groups, *values.shape[1:]).index_add(0, group, values)


def group_softmax(scores: Tensor, group: Tensor, groups: int) -> Tensor:
    raised = (scores.float() - group_max(scores.detach().float(), group, groups).index_select(0, group)).exp()
    return raised / group_sum(raised, group, groups).index_select(0, group)
