"""Token sequences laid out so that padding costs almost nothing.

Sequences are sorted by length and cut into *groups* of nearly equal length, each padded to its longest. Groups are
laid end to end in *chunks* under a token budget. Linear layers run on a whole chunk and attention on each group.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor, from_numpy

# On a CPU, one more group costs about as much as this many padding tokens.
PADDING_PER_GROUP = 24
# The CPU's bf16 kernels are compiled for each shape, so chunk sizes are rounded up to repeat.
SIZE_STEP = 32


@dataclass
class Chunk:
    ids: Tensor  # [tokens]: the groups end to end, then padding
    positions: Tensor  # [tokens]
    real: Tensor  # [tokens]: False on padding
    shapes: list[tuple[int, int]]  # each group's sequences and width
    pooled: Tensor | None = None  # [tokens]: False on padding and on prompts, if the pooling leaves those out

    def groups(self, per_token: Tensor) -> list[Tensor]:
        """Cut a [tokens, ...] tensor into one [sequences, width, ...] view for each group."""
        sizes = [count * width for count, width in self.shapes]
        parts = per_token.split([*sizes, len(per_token) - sum(sizes)])
        return [part.unflatten(0, shape) for part, shape in zip(parts, self.shapes, strict=False)]


@dataclass
class TokenBatch:
    chunks: list[Chunk]
    restore: Tensor  # indexing the chunks' results with this gives the input order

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
