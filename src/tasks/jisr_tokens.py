"""Jisr's loss on token matches, which is taken over the pairs of all devices."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ..datamodules.parallel import PairBatch
from ..encoders.hardware import to_device
from ..losses.token_match import TokenMatchLoss

# A larger batch is cut into blocks of about this many pairs, so that the cost grows with the batch and not its square.
_PAIRS_A_BLOCK = 64


def token_loss(
    loss: TokenMatchLoss, states: Tensor, batch: PairBatch, rank: int, gather: Callable[[Tensor], Tensor]
) -> Tensor:
    """`states` are this device's, as `TextEncoder.with_tokens` gives them."""
    assert batch.own_starts is not None and batch.own_lengths is not None and batch.first_rows is not None
    first_rows, lengths = batch.first_rows.reshape(2, -1).T, batch.own_lengths
    local = slice(rank * len(first_rows), (rank + 1) * len(first_rows))
    sides = [
        _of_all_devices(states, first_rows[:, side] + batch.own_starts[local, side], lengths[:, side], local, gather)
        for side in (0, 1)
    ]
    ends = np.vstack([[0, 0], lengths.cumsum(0)])
    on_device, related = to_device(torch.from_numpy(lengths), states.device), batch.related
    losses = []
    for pairs in np.array_split(np.arange(len(lengths)), -(-len(lengths) // _PAIRS_A_BLOCK)):
        block = slice(pairs[0], pairs[-1] + 1)
        sources, targets = (sides[side][ends[block.start, side] : ends[block.stop, side]] for side in (0, 1))
        losses.append(loss(sources, targets, *on_device[block].unbind(1), related[block, block]))
    return torch.stack(losses).mean()


def _of_all_devices(
    states: Tensor, starts: np.ndarray, lengths: np.ndarray, local: slice, gather: Callable[[Tensor], Tensor]
) -> Tensor:
    """One side's tokens, end to end. `starts` are those of the `local` pairs, and `lengths` those of all."""
    of_each_device = lengths.reshape(-1, len(starts)).sum(1)
    most = of_each_device.max()  # every device must send as many rows
    rows = np.concatenate([start + np.arange(length) for start, length in zip(starts, lengths[local], strict=True)])
    padded = to_device(torch.from_numpy(np.pad(rows, (0, most - len(rows)))), states.device)
    gathered = gather(states.index_select(0, padded).float())
    return torch.cat([part[:count] for part, count in zip(gathered.split(int(most)), of_each_device, strict=True)])
