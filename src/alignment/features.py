"""The numbers that describe a candidate link. They are the same whichever side is the source.

Punctuation is not among them: it helps on the corpus that the weights were fitted on, and costs more on others.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import regex
from numba import njit
from torch import Tensor

from .candidates import banded_products
from .embedding import Side
from .search import Band, cell_at, make_band
from .token_match import LONGEST_SPAN, token_evidence

SHAPES = np.array(
    [(a, b) for a in range(1, 9) for b in range(1, 9) if min(a, b) == 1 or a + b <= 8 or {a, b} in ({2, 7}, {2, 8})]
)
FEATURES = 26
# A link's score is a sum of three parts: one for the link, one for each sentence and one for each token.
SIZES = 3
NULL_FEATURES = 6
_CELLS_A_BLOCK = 4096
_USUAL_TOKENS = 45
_FINISHED = regex.compile(r"[?؟!:,;،؛、.。…۔।][\W_]*$")


class Profile(NamedTuple):
    """One side's sentences, as the compiled code needs them."""

    reach: Band  # the other side's sentences that each one may share a link with, or flank
    cosines: np.ndarray  # [cell of reach]
    evidence: np.ndarray  # [cell of reach, span length, level]
    best: np.ndarray  # each sentence's highest cosine in reach
    weights: np.ndarray  # each sentence's share in a span's vector
    norms: np.ndarray  # [end, length]: the length of a span's summed vector
    tokens: np.ndarray
    characters: np.ndarray  # scaled so that a translation is as long as its source


class Described(NamedTuple):
    source: Profile
    target: Profile
    context: np.ndarray  # how alike this document's translations are, which tells a good encoder from a weak one


def describe(sides: tuple[Side, Side], units: tuple[Tensor, Tensor], anchors: np.ndarray, band: Band) -> Described:
    rows, columns = len(sides[0]), len(sides[1])
    i, j = np.arange(rows), np.arange(columns)
    low = np.maximum(band.low[np.maximum(i - LONGEST_SPAN + 1, 0)] - 1, 0)
    high = np.minimum(band.high[np.minimum(i + LONGEST_SPAN, rows)], columns - 1)
    reach = make_band(low, high)
    transposed = make_band(np.searchsorted(high, j), np.searchsorted(low, j, side="right") - 1)
    scale = np.sqrt(_length_ratio(sides, anchors))
    # The weights were fitted on sentences, so lines that are whole paragraphs are counted as if they were shorter.
    shrink = min(_USUAL_TOKENS / min(len(side.tokens) / len(side) for side in sides), 1.0)
    source = _profile(sides[0], sides[1], units[0], units[1], reach, scale, shrink)
    target = _profile(sides[1], sides[0], units[1], units[0], transposed, 1 / scale, shrink)
    if len(anchors) < 4:
        return Described(source, target, np.array([0.65, 0.15]))
    i, j = anchors.T
    cells = reach.start[i] + j - reach.low[i], transposed.start[j] + i - transposed.low[j]
    explained = (source.evidence[cells[0], 0, 1] + target.evidence[cells[1], 0, 1]) / (
        source.tokens[i] + target.tokens[j]
    )
    return Described(source, target, np.array([np.median(source.cosines[cells[0]]), np.median(explained)]))


def _length_ratio(sides: tuple[Side, Side], anchors: np.ndarray) -> float:
    """Target characters for each source character: the median over stretches, which an omission cannot move."""
    ends = [np.cumsum([len(text) for text in side.texts]) for side in sides]
    if len(anchors) < 4:
        return (ends[1][-1] / len(sides[1].tokens)) / (ends[0][-1] / len(sides[0].tokens))
    step = min(len(anchors) // 4, 8)
    source, target = (end[at[step:]] - end[at[:-step]] for end, at in zip(ends, anchors.T, strict=True))
    return float(np.median(target / source))


def _profile(
    side: Side, other: Side, units: Tensor, other_units: Tensor, reach: Band, scale: float, shrink: float
) -> Profile:
    cosines = banded_products(units, other_units, reach)
    tokens = np.diff(side.starts).astype(np.float64) * shrink
    weights = tokens**0.75
    weighted = units.numpy() * weights[:, None].astype(np.float32)
    norms, summed = np.ones((len(side) + 1, LONGEST_SPAN)), np.zeros_like(weighted)
    for length in range(1, min(LONGEST_SPAN, len(side) + 1)):
        summed[length - 1 :] += weighted[: len(side) - length + 1]
        norms[1:, length] = np.linalg.norm(summed, axis=1) + 1e-6
    return Profile(
        reach,
        cosines,
        token_evidence(side, other, reach) * np.float32(shrink),
        np.maximum.reduceat(cosines, reach.start[:-1]),
        weights,
        norms,
        tokens,
        np.array([len(text) * scale * shrink for text in side.texts]),
    )


def null_features(side: Side, profile: Profile) -> np.ndarray:
    letters = np.array([sum(map(str.isalpha, text[:200])) / len(text[:200]) for text in side.texts])
    unfinished = np.array([_FINISHED.search(text[-6:]) is None for text in side.texts])
    columns = np.ones(len(side)), np.log(profile.tokens), profile.tokens / 30, letters < 0.5, unfinished, profile.best
    return np.column_stack(columns).astype(np.float32)


def link_features(described: Described, band: Band) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Blocks of plausible links: their flat places in a [cell, shape] array, and [link, FEATURES + SIZES] numbers."""
    for first in range(0, band.start[-1], _CELLS_A_BLOCK):
        yield _link_block(described, band, SHAPES, first, min(first + _CELLS_A_BLOCK, band.start[-1]))


@njit(cache=True)
def _link_block(
    described: Described, band: Band, shapes: np.ndarray, first: int, last: int
) -> tuple[np.ndarray, np.ndarray]:
    source, target, context = described
    places = np.empty((last - first) * len(shapes), np.int64)
    rows = np.empty((len(places), FEATURES + SIZES), np.float32)
    one, two = np.empty(18), np.empty(18)
    count, i = 0, np.searchsorted(band.start, first, side="right") - 1
    for cell in range(first, last):
        i += cell == band.start[i + 1]
        j = band.low[i] + cell - band.start[i]
        for k in range(len(shapes)):
            a, b = shapes[k, 0], shapes[k, 1]
            if cell_at(band, i - a, j - b) < 0:
                continue
            lengths = source.characters[i - a : i].sum() + 10, target.characters[j - b : j].sum() + 10
            stretch = abs(np.log(lengths[0] / lengths[1]))
            if a + b > 3 and stretch > 1.0:
                continue
            _summarise(source, i - a, i, target, j - b, j, one)
            if a + b > 2 and one[0] < 0.25 * context[0]:
                continue
            _summarise(target, j - b, j, source, i - a, i, two)
            row, tokens = rows[count], one[1] + two[1]
            for level in range(4):
                row[level] = (one[2 + level] + two[2 + level]) / tokens
            row[4] = min(one[3] / one[1], two[3] / two[1])
            row[5] = one[0]
            row[6], row[7] = (one[6] + two[6]) / 2, max(one[7], two[7])
            row[8], row[9], row[10] = min(one[8], two[8]), min(one[9], two[9]), max(one[10], two[10])
            row[11], row[12] = (one[11] + two[11]) / tokens, max(one[12], two[12])
            row[13], row[14] = one[13], one[14]
            row[15], row[16] = stretch, min(stretch * np.sqrt((lengths[0] + lengths[1]) / 200), 2.0) ** 2
            row[17], row[18], row[19] = a + b == 2, np.log(max(a, b)), np.log(min(a, b))
            row[20], row[21] = np.log(tokens), np.log(min(one[15], two[15]))
            row[22], row[23] = min(one[16], two[16]), (one[17] + two[17]) / tokens
            row[24], row[25] = row[5] / max(context[0], 0.2), row[1] / max(context[1], 0.02)
            row[26], row[27], row[28] = 1.0, (a + b) / 2, tokens / 60
            places[count] = cell * len(shapes) + k
            count += 1
    return places[:count], rows[:count]


@njit(cache=True, fastmath=True)
def _summarise(side: Profile, first: int, end: int, other: Profile, left: int, right: int, out: np.ndarray) -> None:
    """How the sentences `first:end` of one side relate to the span `left:right` of the other.

    0 the spans' cosine; 1 tokens; 2-5 evidence at each level; 6, 7 mean and highest cosine to the span's flanks;
    8, 9 the weakest sentence's cosine and evidence; 10 the most that a sentence prefers another partner;
    11, 12 evidence that lies in the flanks, in all and for the worst sentence; 13, 14 the cosine of the first and of
    the last sentences; 15 the shortest sentence; 16 the least summed evidence;
    17 tokens times the log of the other span's sentences, which is what chance gains from a longer span.
    """
    length, norm = right - left, other.norms[right, right - left]
    out[:] = 0.0
    out[8] = out[9] = out[15] = out[16] = 1e9
    before = after = 0.0
    for i in range(first, end):
        row, tokens = side.reach.start[i] - side.reach.low[i], side.tokens[i]
        cosine, closest = 0.0, -1.0
        for j in range(left, right):
            cosine += other.weights[j] * side.cosines[row + j] / norm
            closest = max(closest, side.cosines[row + j])
        out[0] += side.weights[i] * cosine
        out[1] += tokens
        for level in range(4):
            out[2 + level] += side.evidence[row + right - 1, length - 1, level]
        inside, leak = side.evidence[row + right - 1, length - 1, 1], 0.0
        if left > 0:
            before += side.weights[i] * side.cosines[row + left - 1]
            leak += side.evidence[row + right - 1, length, 1] - inside
        if right < len(other.tokens):
            after += side.weights[i] * side.cosines[row + right]
            leak += side.evidence[row + right, length, 1] - inside
        out[8], out[9] = min(out[8], cosine), min(out[9], inside / tokens)
        out[10] = max(out[10], side.best[i] - closest)
        out[11], out[12] = out[11] + leak, max(out[12], leak / tokens)
        out[15], out[16] = min(out[15], tokens), min(out[16], np.sqrt(inside))
    own = side.norms[end, end - first]
    out[0], out[6], out[7] = out[0] / own, (before + after) / 2 / own, max(before, after) / own
    out[13] = side.cosines[cell_at(side.reach, first, left)]
    out[14] = side.cosines[cell_at(side.reach, end - 1, right - 1)]
    out[17] = out[1] * np.log(length)
