"""Losses run in fp32. Inside autocast, `.float()` alone does not protect a matrix product."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import torch
from torch import Tensor, nn

Forward = TypeVar("Forward", bound=Callable[..., Tensor])


def in_fp32(forward: Forward) -> Forward:
    @wraps(forward)
    def protected(module: nn.Module, first: Tensor, *others: Any, **named: Any) -> Tensor:
        with torch.autocast(first.device.type, enabled=False):
            return forward(module, *map(_widen, (first, *others)), **{k: _widen(v) for k, v in named.items()})

    return cast(Forward, protected)


def _widen(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.is_floating_point() else value
