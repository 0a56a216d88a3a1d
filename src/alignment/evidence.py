"""A token's *evidence*: how far its best match in a span of the other side rises above chance.

The cosines of all tokens in reach are most of the aligner's work after the encoder's. Each is computed once, for both
sides, in square tiles of one size, since a CPU compiles its bf16 kernels for each shape.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numba import njit
from torch import Tensor

from ..encoders.centring import centre
from .embedding import Side
from .search import Band

# Links hold up to 8 sentences, and one more shows what a link leaves out.
LONGEST_SPAN = 9
# Evidence is counted from each of these levels.
LEVELS = (-0.05, 0.08, 0.2, 0.35)
FAINT_LEVEL, MAIN_LEVEL, CLEAR_LEVEL, STRONG_LEVEL = range(len(LEVELS))
_TILE = 256
_TILES_KEPT = 64


def mean_token(tokens: Tensor) -> Tensor:
    # In blocks whose fp32 copies stay in the processor's cache.
    return torch.stack([block.float().sum(0) for block in tokens.split(_TILE)]).sum(0) / len(tokens)


def sample_of(tokens: Tensor, mean: Tensor) -> Tensor:
    """Some of a side's tokens, centred, which stand for what the other side's would match by chance."""
    return centre(tokens[:: len(tokens) // _TILE + 1].float(), mean)


def chance_level(cosines: Tensor) -> Tensor:
    """Of each row of [tokens, sample] cosines. Common tokens resemble something in every sentence."""
    average = cosines.mean(1)
    return average + 2 * torch.linalg.vector_norm(cosines - average[:, None], dim=1) / cosines.shape[1] ** 0.5


class _Matches(NamedTuple):
    """For one side. `best[places[token] + j]` is the token's highest cosine in the other side's sentence j."""

    best: np.ndarray
    places: np.ndarray
    sentences: np.ndarray  # of each token
    starts: np.ndarray
    low: np.ndarray
    high: np.ndarray


def _no_matches(side: Side, reach: Band) -> _Matches:
    sentences = np.repeat(np.arange(len(side)), np.diff(side.starts))
    ends = np.cumsum(np.diff(reach.start)[sentences])
    best = np.full(ends[-1], -2.0, np.float32)
    return _Matches(best, ends - 1 - reach.high[sentences], sentences, side.starts, reach.low, reach.high)


def token_evidence(sides: tuple[Side, Side], reaches: tuple[Band, Band]) -> list[np.ndarray]:
    """Each side's `[cell, length - 1, level]`: summed over sentence i, against the span that ends with sentence j.

    The two reaches hold the same pairs of sentences.
    """
    dtype, means = sides[0].precision, [mean_token(side.tokens) for side in sides]
    samples = [sample_of(side.tokens, mean).to(dtype) for side, mean in zip(sides, means, strict=True)]
    source, target = matches = [_no_matches(side, reach) for side, reach in zip(sides, reaches, strict=True)]
    chances = [np.zeros(len(side.tokens), np.float32) for side in sides]

    @lru_cache(_TILES_KEPT)
    def tile(which: int, first: int) -> Tensor:
        tokens = centre(sides[which].tokens[first : first + _TILE].float(), means[which]).to(dtype)
        chances[which][first : first + _TILE] = chance_level((tokens @ samples[1 - which].T).float()).numpy()
        return tokens

    for top in range(0, len(source.sentences), _TILE):
        rows, sentences = tile(0, top), source.sentences[top : top + _TILE]
        left, right = target.starts[source.low[sentences[0]]], target.starts[source.high[sentences[-1]] + 1]
        for first in range(left - left % _TILE, right, _TILE):
            _note_best((rows @ tile(1, first).T).float().numpy(), top, first, source, target)
    return [_sum_over_spans(*each) for each in zip(matches, chances, reaches, strict=True)]


@njit(cache=True, fastmath=True)
def _note_best(cosines: np.ndarray, top: int, left: int, source: _Matches, target: _Matches) -> None:
    """`cosines` are those of the source's tokens from `top`, and the target's from `left`."""
    bottom, right = top + cosines.shape[0], left + cosines.shape[1]
    of_columns = np.empty(cosines.shape[1], np.float32)
    for i in range(source.sentences[top], source.sentences[bottom - 1] + 1):
        first, last = max(source.low[i], target.sentences[left]), min(source.high[i], target.sentences[right - 1])
        if first > last:
            continue
        of_columns[:] = -2.0
        for token in range(max(source.starts[i], top), min(source.starts[i + 1], bottom)):
            row = cosines[token - top]
            for column in range(len(row)):
                of_columns[column] = row[column] if row[column] > of_columns[column] else of_columns[column]
            for j in range(first, last + 1):
                highest = source.best[source.places[token] + j]
                for cosine in row[max(target.starts[j] - left, 0) : target.starts[j + 1] - left]:
                    highest = cosine if cosine > highest else highest
                source.best[source.places[token] + j] = highest
        for token in range(max(target.starts[first], left), min(target.starts[last + 1], right)):
            place = target.places[token] + i
            target.best[place] = max(target.best[place], of_columns[token - left])


@njit(cache=True, fastmath=True)
def _sum_over_spans(matches: _Matches, chance: np.ndarray, reach: Band) -> np.ndarray:
    evidence = np.zeros((reach.start[-1], LONGEST_SPAN, len(LEVELS)), np.float32)
    levels = np.array(LEVELS, np.float32)
    for token, i in enumerate(matches.sentences):
        first = matches.places[token] + reach.low[i]
        above = matches.best[first : first + reach.high[i] - reach.low[i] + 1] - chance[token]
        for j in range(len(above)):
            highest, sums = above[j], evidence[reach.start[i] + j]
            for length in range(LONGEST_SPAN):
                highest = max(highest, above[max(j - length, 0)])
                for level in range(len(LEVELS)):
                    sums[length, level] += max(highest - levels[level], np.float32(0))
    return evidence
