"""Dropout that draws one random number a call.

On a CPU, torch draws a number for each element on one thread, which takes longer than the layer's bf16 matrix
products. Here a mask is a window, at a random offset, into one long mask that is drawn once.
"""

from functools import cache

import torch
from torch import Tensor, nn

_POOL_SIZE = 1 << 23


@cache
def _pool(rate: float, dtype: torch.dtype) -> Tensor:
    with torch.inference_mode(False):
        keep = torch.rand(_POOL_SIZE, generator=torch.Generator().manual_seed(0)) >= rate
        return (keep / (1 - rate)).to(dtype)


def dropout(values: Tensor, rate: float) -> Tensor:
    if rate == 0:
        return values
    size = values.numel()
    if values.device.type != "cpu" or size > _POOL_SIZE // 2:
        return nn.functional.dropout(values, rate)
    offset = int(torch.randint(_POOL_SIZE - size, ()))
    return values * _pool(rate, values.dtype)[offset : offset + size].view(values.shape)
