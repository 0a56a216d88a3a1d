"""The second stage: anchors from sentence vectors alone, and the band of candidate links around them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .search import END_COLUMN, END_ROW, SHAPE, Band, Lattice, best_path, make_band

MARGIN = 3
# Up to this many cells, the anchors are searched in the whole grid. Above it, in halved documents first.
_WHOLE_GRID_CELLS = 250_000
# A stretch without anchors is searched whole if one side of it is this short, and else along its diagonal.
_WHOLE_STRETCH = 40
# An anchor must be this many deviations more alike than two sentences picked at random.
_ANCHOR_DEVIATIONS = 2.0
_NEIGHBOURHOOD = 12
_ROWS_WIDENED = 8  # on either side of one in which the path touches the edge


class Stretch(NamedTuple):
    """Some sentences of each side of a document."""

    source: list[int]
    target: list[int]


NO_SEAMS = np.empty((0, 2), np.int64)


class Candidates(NamedTuple):
    """The links that are worth scoring: all those that begin and end inside `band`, and cross no seam."""

    anchors: np.ndarray  # [anchors, 2]: source and target sentences that are clearly alike
    band: Band
    margins: np.ndarray  # how far the band reaches past the anchors, in each row
    seams: np.ndarray = NO_SEAMS  # [seams, 2]: the cells at which one stretch ends and the next begins

    def widened(self, rows: np.ndarray) -> "Candidates":
        """With twice the margin near these rows."""
        last_row, last_column, margins = len(self.margins) - 1, int(self.band.high[-1]), self.margins.copy()
        near = rows[:, None] + np.arange(-_ROWS_WIDENED, _ROWS_WIDENED + 1)
        margins[np.unique(np.clip(near, 0, last_row))] *= 2
        band = band_around(_in_order(self.anchors, self.seams), last_row, last_column, margins)
        return self._replace(band=band, margins=margins)


def monotone_candidates(
    source: Tensor, target: Tensor, margin: int = MARGIN, seams: np.ndarray = NO_SEAMS
) -> Candidates:
    """For a translation that keeps the order of its source. Both are [sentences, dimension] unit vectors."""
    anchors, margins = find_anchors(source, target), np.full(len(source) + 1, margin)
    anchors = anchors[stretch_of(anchors[:, 0], seams[:, 0]) == stretch_of(anchors[:, 1], seams[:, 1])]
    band = band_around(_in_order(anchors, seams), len(source), len(target), margins)
    return Candidates(anchors, band, margins, seams)


def stretch_of(sentences: np.ndarray, seams_of_side: np.ndarray) -> np.ndarray:
    return np.searchsorted(seams_of_side, sentences, side="right")


def _in_order(anchors: np.ndarray, seams: np.ndarray) -> np.ndarray:
    cells = np.vstack([anchors, seams])
    return cells[np.lexsort(cells.T[::-1])]


def banded_products(rows: Tensor, columns: Tensor, band: Band) -> np.ndarray:
    """`rows[i] @ columns[j]` for each cell (i, j) of the band."""
    products = np.empty(band.start[-1], dtype=np.float32)
    for first in range(0, len(rows), 64):
        last = min(first + 64, len(rows))
        left = band.low[first]
        block = (rows[first:last] @ columns[left : band.high[last - 1] + 1].T).numpy()
        for i in range(first, last):
            products[band.start[i] : band.start[i + 1]] = block[i - first, band.low[i] - left : band.high[i] - left + 1]
    return products


def chance_similarity(source: Tensor, target: Tensor) -> tuple[float, float]:
    """The mean and deviation of the cosine between sentences that are mostly unrelated."""
    sample = source[:: len(source) // 200 + 1] @ target[:: len(target) // 200 + 1].T
    return float(sample.mean()), float(sample.std(correction=0))


def find_anchors(source: Tensor, target: Tensor) -> np.ndarray:
    """Rising (i, j) pairs of unit vectors that are clearly alike."""
    rows, columns = len(source), len(target)
    if rows * columns <= _WHOLE_GRID_CELLS or min(rows, columns) < 8:
        band = make_band(np.zeros(rows + 1), np.full(rows + 1, columns))
    else:
        band = band_around(2 * find_anchors(_halve(source), _halve(target)), rows, columns, 2 * MARGIN)
    mean, deviation = chance_similarity(source, target)
    # Row and column 0 of the grid end no link.
    cosines = banded_products(nn.functional.pad(source, (0, 0, 1, 0)), nn.functional.pad(target, (0, 0, 1, 0)), band)
    gains = cosines[:, None] - np.float32(mean + _ANCHOR_DEVIATIONS * deviation)
    free = np.zeros(rows, np.float32), np.zeros(columns, np.float32)
    path = best_path(Lattice(band, np.ones((1, 2), np.int64), gains, *free))
    anchors = path[path[:, SHAPE] == 0][:, [END_ROW, END_COLUMN]] - 1
    # Chance puts lone anchors into an omitted passage, and the band would follow them.
    steps = np.diff(np.vstack([[-1, -1], anchors, [rows, columns]]), axis=0).max(axis=1) <= _NEIGHBOURHOOD
    return anchors[steps[:-1] & steps[1:]]


def _halve(vectors: Tensor) -> Tensor:
    padded = torch.cat([vectors, vectors[-1:]]) if len(vectors) % 2 else vectors
    return nn.functional.normalize(padded[::2] + padded[1::2], dim=1)


def band_around(anchors: np.ndarray, rows: int, columns: int, margin: int | np.ndarray = MARGIN) -> Band:
    """The cells between consecutive anchors, grown by `margin` rows and columns. It may be one number a row."""
    corners = np.vstack([[0, 0], anchors, [rows, columns]])
    low, high = np.full(rows + 1, columns), np.zeros(rows + 1, dtype=np.int64)
    for (top, left), (bottom, right) in zip(corners[:-1].tolist(), corners[1:].tolist(), strict=True):
        here = slice(top, bottom + 1)
        if min(bottom - top, right - left) <= _WHOLE_STRETCH:
            begin, end = np.array(left), np.array(right)
        else:
            diagonal = np.linspace(left, right, bottom - top + 1).astype(np.int64)
            reach = _WHOLE_STRETCH // 2 * -(-(right - left) // (bottom - top))
            begin, end = np.maximum(diagonal - reach, left), np.minimum(diagonal + reach, right)
        low[here], high[here] = np.minimum(low[here], begin), np.maximum(high[here], end)
    row = np.arange(rows + 1)
    low = np.maximum(low[np.maximum(row - margin, 0)] - margin, 0)
    high = np.minimum(high[np.minimum(row + margin, rows)] + margin, columns)
    return make_band(np.minimum.accumulate(low[::-1])[::-1], np.maximum.accumulate(high))


def rows_at_edge(band: Band, path: np.ndarray) -> np.ndarray:
    """The rows in which a link of the path ends on the band's edge, where the grid goes on."""
    i, j = path[path[:, SHAPE] >= 0][:, [END_ROW, END_COLUMN]].T
    return i[((j == band.low[i]) & (j > 0)) | ((j == band.high[i]) & (j < band.high[-1]))]
