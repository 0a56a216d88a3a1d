"""Monotone paths through a band of the alignment grid, in compiled code.

Cell (i, j) is the state after i source and j target sentences. `links[cell, k]` scores the link of shape
`shapes[k]` that ends at that cell, and `source_nulls` and `target_nulls` score leaving one sentence out.
"""

from typing import NamedTuple

import numpy as np
from numba import njit


class Band(NamedTuple):
    """Row i holds the columns `low[i]` to `high[i]`, both included. Neither ever falls as i grows."""

    low: np.ndarray
    high: np.ndarray
    start: np.ndarray  # the number of each row's first cell, then the number of cells


# The columns of a path: the cell at which a link ends, its sentences on each side, and its shape, or -1 if it is null.
END_ROW, END_COLUMN, SOURCE_COUNT, TARGET_COUNT, SHAPE = range(5)


def make_band(low: np.ndarray, high: np.ndarray) -> Band:
    low, high = low.astype(np.int64), high.astype(np.int64)
    return Band(low, high, np.concatenate([[0], np.cumsum(high - low + 1)]))


class Lattice(NamedTuple):
    band: Band
    shapes: np.ndarray
    links: np.ndarray
    source_nulls: np.ndarray
    target_nulls: np.ndarray


@njit(cache=True, inline="always")
def cell_at(band: Band, i: int, j: int) -> int:
    if i < 0 or j < band.low[i] or j > band.high[i]:
        return -1
    return band.start[i] + j - band.low[i]


@njit(cache=True)
def best_path(lattice: Lattice) -> np.ndarray:
    """The path with the highest total score, with a row for each link."""
    band, shapes, links, source_nulls, target_nulls = lattice
    total = np.full(len(links), -np.inf)
    move = np.zeros((len(links), 3), np.int8)
    total[0] = 0.0
    for i in range(len(band.low)):
        for j in range(band.low[i], band.high[i] + 1):
            cell = cell_at(band, i, j)
            for k in range(len(shapes) + 2):
                shape = k if k < len(shapes) else -1
                a, b = (shapes[k, 0], shapes[k, 1]) if shape >= 0 else (len(shapes) + 1 - k, k - len(shapes))
                before = cell_at(band, i - a, j - b)
                if before < 0:
                    continue
                score = links[cell, k] if shape >= 0 else source_nulls[i - 1] if a else target_nulls[j - 1]
                if total[before] + score > total[cell]:
                    total[cell] = total[before] + score
                    move[cell, 0], move[cell, 1], move[cell, 2] = a, b, shape
    i, j = len(source_nulls), len(target_nulls)
    if not np.isfinite(total[-1]):
        raise ValueError("No path has a finite score.")
    path = np.empty((i + j, 5), np.int64)
    first = len(path)
    while i or j:
        first -= 1
        path[first, END_ROW], path[first, END_COLUMN] = i, j
        path[first, SOURCE_COUNT:] = move[cell_at(band, i, j)]
        i, j = i - path[first, SOURCE_COUNT], j - path[first, TARGET_COUNT]
    return path[first:]


@njit(cache=True)
def posteriors(lattice: Lattice, gap_open: float, gap_bonus: float) -> tuple[Lattice, float, float, float]:
    """Each link's probability, where a path's probability grows with the exponential of its score.

    A run of null links on one side may also be taken as one *gap*, which adds `gap_open` once and `gap_bonus` for
    each sentence. That makes a missing chapter cheap without making a single omission so.

    Returns the probabilities as a lattice, the log of the sum over paths, and the expected numbers of gaps and of
    sentences in them.
    """
    band, shapes, links, source_nulls, target_nulls = lattice
    # The columns: anywhere, inside a source gap, inside a target gap.
    ahead = np.full((len(links), 3), -np.inf)
    ahead[0, 0] = 0.0
    for i in range(len(band.low)):
        for j in range(band.low[i], band.high[i] + 1):
            cell = cell_at(band, i, j)
            for k in range(len(shapes)):
                before = cell_at(band, i - shapes[k, 0], j - shapes[k, 1])
                if before >= 0:
                    ahead[cell, 0] = _add(ahead[cell, 0], ahead[before, 0] + links[cell, k])
            for side in (1, 2):
                before = cell_at(band, i - (side == 1), j - (side == 2))
                if before >= 0:
                    null = source_nulls[i - 1] if side == 1 else target_nulls[j - 1]
                    ahead[cell, side] = _add(ahead[before, 0] + gap_open, ahead[before, side]) + null + gap_bonus
                    ahead[cell, 0] = _add(ahead[cell, 0], _add(ahead[before, 0] + null, ahead[cell, side]))
    total = ahead[-1, 0]
    result = Lattice(band, shapes, np.zeros_like(links), np.zeros_like(source_nulls), np.zeros_like(target_nulls))
    gaps = in_gaps = 0.0
    behind = np.full((len(links), 3), -np.inf)
    behind[-1, 0] = 0.0
    for i in range(len(band.low) - 1, -1, -1):
        for j in range(band.high[i], band.low[i] - 1, -1):
            cell = cell_at(band, i, j)
            for k in range(len(shapes)):
                before = cell_at(band, i - shapes[k, 0], j - shapes[k, 1])
                if before >= 0:
                    rest = behind[cell, 0] + links[cell, k]
                    behind[before, 0] = _add(behind[before, 0], rest)
                    result.links[cell, k] = _exp(ahead[before, 0] + rest - total)
            for side in (1, 2):
                before = cell_at(band, i - (side == 1), j - (side == 2))
                if before >= 0:
                    null = source_nulls[i - 1] if side == 1 else target_nulls[j - 1]
                    alone = behind[cell, 0] + null
                    behind[before, side] = _add(behind[cell, 0], behind[cell, side]) + null + gap_bonus
                    behind[before, 0] = _add(behind[before, 0], _add(alone, behind[before, side] + gap_open))
                    opens = _exp(ahead[before, 0] + gap_open + behind[before, side] - total)
                    in_gap = opens + _exp(ahead[before, side] + behind[before, side] - total)
                    gaps, in_gaps = gaps + opens, in_gaps + in_gap
                    left_out = in_gap + _exp(ahead[before, 0] + alone - total)
                    if side == 1:
                        result.source_nulls[i - 1] += left_out
                    else:
                        result.target_nulls[j - 1] += left_out
    return result, total, gaps, in_gaps


@njit(cache=True, inline="always")
def _exp(value: float) -> float:
    return np.exp(value) if value > -25.0 else 0.0


@njit(cache=True, inline="always")
def _add(first: float, second: float) -> float:
    """log(exp(first) + exp(second)), skipping the many terms that are too small to matter."""
    high, low = max(first, second), min(first, second)
    return high + np.log1p(np.exp(low - high)) if low > high - 25.0 else high
