"""What is worked out once for each sentence of a document, so that the features of any link are cheap."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from .candidates import banded_products
from .embedding import Side
from .evidence import LONGEST_SPAN, MAIN_LEVEL, token_evidence
from .search import Band, make_band

_FEWEST_ANCHORS = 4
# For a document with too few anchors to tell.
_USUAL_COSINE, _USUAL_EVIDENCE = 0.65, 0.15
_USUAL_TOKENS = 45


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
    of_source, of_target = token_evidence(sides, (reach, transposed))
    source = _profile(sides[0], of_source, units[0], units[1], reach, scale, shrink)
    target = _profile(sides[1], of_target, units[1], units[0], transposed, 1 / scale, shrink)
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
    side: Side, evidence: np.ndarray, units: Tensor, other_units: Tensor, reach: Band, scale: float, shrink: float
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
        np.multiply(evidence, np.float32(shrink), out=evidence),
        np.maximum.reduceat(cosines, reach.start[:-1]),
        weights,
        norms,
        tokens,
        np.array([len(text) * scale * shrink for text in side.texts]),
    )
