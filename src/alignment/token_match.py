"""How well the tokens of each sentence are explained by each nearby span of the other side."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from ..encoders.centring import centre
from .embedding import Side
from .search import Band

# Links hold up to 8 sentences, and one more shows what a link leaves out.
LONGEST_SPAN = 9
# A token's evidence is how far its best cosine rises above chance, counted from each of these levels.
LEVELS = (-0.05, 0.08, 0.2, 0.35)
FAINT_LEVEL, MAIN_LEVEL, CLEAR_LEVEL, STRONG_LEVEL = range(len(LEVELS))
_ROWS_A_BLOCK = 16
_COLUMNS_A_BLOCK = 256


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
