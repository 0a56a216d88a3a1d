"""Token sequences laid out so that padding costs almost nothing.

Sequences are sorted by length and cut into *groups* of nearly equal length, each padded to its longest. Groups are
laid end to end in *chunks* under a token budget. Linear layers run on a whole chunk and attention on each group.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, from_numpy

from ..hardware import to_device

# On a CPU, one more group costs about as much as this many padding tokens.
PADDING_PER_GROUP = 24
# The CPU's bf16 kernels are compiled for each shape, so chunk sizes are rounded up to repeat.
SIZE_STEP = 32
_QUERY_KEY_VALUE = 3


@dataclass
class Chunk:
    ids: Tensor  # [tokens]: the groups end to end, then padding
    positions: Tensor  # [tokens]
    real: Tensor  # [tokens]: False on padding
    shapes: list[tuple[int, int]]  # each group's sequences and width
    pooled: Tensor | None = None  # [tokens]: False on padding and on prompts, if the pooling leaves those out

    def on(self, device: torch.device) -> "Chunk":
        moved = {name: to_device(part, device) for name, part in vars(self).items() if isinstance(part, Tensor)}
        return replace(self, **moved)  # type: ignore[arg-type]

    def groups(self, per_token: Tensor) -> list[Tensor]:
        """Cut a [tokens, ...] tensor into one [sequences, width, ...] view for each group."""
        sizes = [count * width for count, width in self.shapes]
        parts = per_token.split([*sizes, len(per_token) - sum(sizes)])
        return [part.unflatten(0, shape) for part, shape in zip(parts, self.shapes, strict=False)]


@dataclass
class TokenBatch:
    chunks: list[Chunk]
    restore: Tensor  # indexing the chunks' results with this gives the input order

    def on(self, device: torch.device) -> "TokenBatch":
        return TokenBatch([chunk.on(device) for chunk in self.chunks], to_device(self.restore, device))

    def first_rows(self) -> np.ndarray:
        """Where each sequence begins among the tokens of all groups, laid end to end. In the input order."""
        widths = np.array([width for chunk in self.chunks for count, width in chunk.shapes for _ in range(count)])
        return (widths.cumsum() - widths)[self.restore.numpy()]


def pack(
    sequences: Sequence[Sequence[int]],
    token_budget: int,
    pad_id: int,
    unpooled: Sequence[int] = (),
    padding_per_group: int = PADDING_PER_GROUP,
) -> TokenBatch:
    """
    Args:
        unpooled: For each sequence, the number of its first tokens that the pooling leaves out.
        padding_per_group: A new group begins where the last one would have more padding tokens than this.
    """
    lengths = np.array([max(len(sequence), 1) for sequence in sequences], dtype=np.int64)
    order = np.argsort(-lengths, kind="stable")
    chunks: list[list[list[int]]] = []
    used = padding = 0
    for index in order.tolist():
        length = int(lengths[index])
        width = int(lengths[chunks[-1][-1][0]]) if chunks else 0
        if chunks and padding + width - length <= padding_per_group and used + width <= token_budget:
            chunks[-1][-1].append(index)
            used, padding = used + width, padding + width - length
        elif chunks and used + length <= token_budget:
            chunks[-1].append([index])
            used, padding = used + length, 0
        else:
            chunks.append([[index]])
            used, padding = length, 0
    laid_out = [_lay_out([[sequences[index] for index in group] for group in groups], pad_id) for groups in chunks]
    if any(unpooled):
        for chunk, groups in zip(laid_out, chunks, strict=True):
            chunk.pooled = chunk.real.clone()
            for masks, group in zip(chunk.groups(chunk.pooled), groups, strict=True):
                for mask, index in zip(masks, group, strict=True):
                    mask[: unpooled[index]] = False
    return TokenBatch(laid_out, from_numpy(np.argsort(order)))


def _lay_out(groups: list[list[Sequence[int]]], pad_id: int) -> Chunk:
    shapes = [(len(group), max(len(group[0]), 1)) for group in groups]
    size = -(-sum(count * width for count, width in shapes) // SIZE_STEP) * SIZE_STEP
    ids, positions, real = np.full(size, pad_id), np.zeros(size, dtype=np.int64), np.zeros(size, dtype=bool)
    start = 0
    for group, (count, width) in zip(groups, shapes, strict=True):
        positions[start : start + count * width] = np.tile(np.arange(width), count)
        for sequence in group:
            ids[start : start + len(sequence)] = sequence
            real[start : start + len(sequence)] = True
            start += width
    return Chunk(from_numpy(ids), from_numpy(positions), from_numpy(real), shapes)


class CompactChunk:
    """A chunk without any padding, for training on a CPU. Only attention sees the padded groups.

    The real tokens lie end to end. Then comes at least one spare row, which stands for all padding and reaches no loss.
    """

    def __init__(self, chunk: Chunk, heads: int) -> None:
        self._shapes, self._heads = chunk.shapes, heads
        real_places = chunk.real.nonzero()[:, 0]
        self._real = len(real_places)
        spare = SIZE_STEP - self._real % SIZE_STEP
        self.places = torch.cat([real_places, real_places.new_zeros(spare)])  # of each row in the chunk
        self.rows = (chunk.real.cumsum(0) - 1).masked_fill_(~chunk.real, self._real)  # of each place in the chunk
        # Attention wants each group as [sequences, heads, width]. These say which row and head stand at each place.
        head = torch.arange(heads)[:, None]
        row_and_head = torch.cat([(rows[:, None] * heads + head).flatten() for rows in chunk.groups(self.rows)])
        self._for_attention = row_and_head
        self._from_attention = row_and_head.new_zeros(len(self.places) * heads)
        self._from_attention[row_and_head] = torch.arange(len(row_and_head))
        # The same for rows that hold a query, a key and a value.
        part = torch.arange(_QUERY_KEY_VALUE)[:, None]
        row, head = row_and_head // heads, row_and_head % heads
        self._parts_for_attention = ((row * _QUERY_KEY_VALUE + part) * heads + head).flatten()
        self._parts_from_attention = (self._from_attention.view(-1, 1, heads) + part * len(row_and_head)).flatten()

    def to_groups(self, projected: Tensor) -> list[list[Tensor]]:
        """From [rows, 3 * width] to each group's query, key and value, as [sequences, heads, width, size]."""
        size = projected.shape[1] // (_QUERY_KEY_VALUE * self._heads)
        real = self._real * _QUERY_KEY_VALUE * self._heads
        moved = _Move.apply(projected.view(-1, size), self._parts_for_attention, self._parts_from_attention, real)
        shapes = [(count, self._heads, width) for count, width in self._shapes] * _QUERY_KEY_VALUE
        flat = moved.split([count * heads * width for count, heads, width in shapes])
        parts = [part.unflatten(0, shape) for part, shape in zip(flat, shapes, strict=True)]
        return [parts[group :: len(self._shapes)] for group in range(len(self._shapes))]

    def from_groups(self, attended: list[Tensor]) -> Tensor:
        """From each group's [sequences, heads, width, size] to [rows, width]."""
        joined = torch.cat([group.flatten(0, 2) for group in attended])
        return _Move.apply(joined, self._from_attention, self._for_attention, None).view(len(self.places), -1)


class _Move(torch.autograd.Function):
    """`index_select` whose gradient is one too, since each real row has one place. Adding rows up is far slower."""

    @staticmethod
    def forward(context: Any, values: Tensor, there: Tensor, back: Tensor, real: int | None) -> Tensor:
        context.back, context.real = back, real
        return values.index_select(0, there)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        moved = gradient.index_select(0, context.back)
        if context.real is not None:
            moved[context.real :] = 0
        return moved, None, None, None
