"""What is worked out once for each sentence of a document, so that the features of any link are cheap."""

from typing import NamedTuple

import numpy as np
import torch
from numba import njit
from torch import Tensor

from ..encoders.centring import centre
from .candidates import banded_products
from .embedding import Side
from .search import Band, make_band

# Links hold up to 8 sentences, and one more shows what a link leaves out.
LONGEST_SPAN = 9
# A token's evidence is how far its best cosine rises above chance, counted from each of these levels.
LEVELS = (-0.05, 0.08, 0.2, 0.35)
FAINT_LEVEL, MAIN_LEVEL, CLEAR_LEVEL, STRONG_LEVEL = range(len(LEVELS))
_ROWS_A_BLOCK = 16
_COLUMNS_A_BLOCK = 256
_FEWEST_ANCHORS = 4
# For a document with too few anchors to tell.
_USUAL_COSINE, _USUAL_EVIDENCE = 0.65, 0.15
_USUAL_TOKENS = 45


def token_evidence(side: Side, other: Side, reach: Band) -> np.ndarray:
    """`[cell, length - 1, level]`: summed over the tokens of sentence i, against the span that ends with sentence j."""
    mean, other_mean = mean_token(side.tokens), mean_token(other.tokens)
    sample = centre(other.tokens[:: len(other.tokens) // 256 + 1].float(), other_mean)
    evidence = np.zeros((reach.start[-1], LONGEST_SPAN, len(LEVELS)), dtype=np.float32)
    for top in range(0, len(side), _ROWS_A_BLOCK):
        bottom = min(top + _ROWS_A_BLOCK, len(side))
        rows = centre(side.tokens[side.starts[top] : side.starts[bottom]].float(), mean)
        # Common tokens resemble something in every sentence, so each has its own level of chance.
        deviation, average = torch.std_mean(rows @ sample.T, dim=1, correction=0)
        left, right = reach.low[top], reach.high[bottom - 1] + 1
        best = []
        for first in range(left, right, _COLUMNS_A_BLOCK):
            starts = other.starts[first : min(first + _COLUMNS_A_BLOCK, right) + 1]
            columns = centre(other.tokens[starts[0] : starts[-1]].float(), other_mean)
            best.append(np.maximum.reduceat((rows @ columns.T).numpy(), starts[:-1] - starts[0], axis=1))
        above_chance = np.hstack(best) - (average + 2 * deviation).numpy()[:, None]
        _sum_over_spans(above_chance, side.starts, top, bottom, left, reach, evidence)
    return evidence


def mean_token(tokens: Tensor) -> Tensor:
    return torch.stack([block.float().sum(0) for block in tokens.split(16384)]).sum(0) / len(tokens)


@njit(cache=True, fastmath=True)
def _sum_over_spans(
    best: np.ndarray, starts: np.ndarray, top: int, bottom: int, left: int, reach: Band, evidence: np.ndarray
) -> None:
    for i in range(top, bottom):
        for token in range(starts[i] - starts[top], starts[i + 1] - starts[top]):
            for j in range(reach.low[i], reach.high[i] + 1):
                cell, highest = reach.start[i] + j - reach.low[i], -2.0
                for length in range(LONGEST_SPAN):
                    highest = max(highest, best[token, max(j - length, reach.low[i]) - left])
                    for level in range(len(LEVELS)):
                        evidence[cell, length, level] += max(highest - LEVELS[level], 0.0)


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
    # How alike this document's translations are, which tells a good encoder from a weak one.
    usual_cosine: float
    usual_evidence: float  # for each token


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
    if len(anchors) < _FEWEST_ANCHORS:
        return Described(source, target, _USUAL_COSINE, _USUAL_EVIDENCE)
    i, j = anchors.T
    in_source, in_target = reach.start[i] + j - reach.low[i], transposed.start[j] + i - transposed.low[j]
    evidence = source.evidence[in_source, 0, MAIN_LEVEL] + target.evidence[in_target, 0, MAIN_LEVEL]
    explained = evidence / (source.tokens[i] + target.tokens[j])
    return Described(source, target, float(np.median(source.cosines[in_source])), float(np.median(explained)))


def _length_ratio(sides: tuple[Side, Side], anchors: np.ndarray) -> float:
    """Target characters for each source character: the median over stretches, which an omission cannot move."""
    ends = [np.cumsum([len(text) for text in side.texts]) for side in sides]
    if len(anchors) < _FEWEST_ANCHORS:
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
