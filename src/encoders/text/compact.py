"""A chunk without any padding, for training on a CPU. Only attention sees the padded groups."""

from typing import Any

import torch
from torch import Tensor

from .chunks import SIZE_STEP, Chunk

_QUERY_KEY_VALUE = 3


class CompactChunk:
    """The real tokens end to end, then at least one spare row, which stands for all padding and reaches no loss."""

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
        """From [rows, 3 * width] to each group's fp32 query, key and value, as [sequences, heads, width, size]."""
        size = projected.shape[1] // (_QUERY_KEY_VALUE * self._heads)
        real = self._real * _QUERY_KEY_VALUE * self._heads
        moved = _Move.apply(projected.view(-1, size), self._parts_for_attention, self._parts_from_attention, real)
        shapes = [(count, self._heads, width) for count, width in self._shapes] * _QUERY_KEY_VALUE
        flat = moved.float().split([count * heads * width for count, heads, width in shapes])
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
