"""Correlations between cosines and labels. Constant values have a correlation of 0 here, where libraries give NaN.

A bootstrap calls these hundreds of times at each validation, and SciPy's take several times as long.
"""

import numpy as np


def ranks(values: np.ndarray) -> np.ndarray:
    """From 1, with ties at their mean rank. A NaN stays one."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.where(np.isnan(values), np.nan, (counts.cumsum() - (counts - 1) / 2)[places])


def pearson(first: np.ndarray, second: np.ndarray) -> float:
    if not (np.ptp(first) and np.ptp(second)):
        return 0.0
    first, second = (side - np.mean(side, dtype=float) for side in (first, second))
    return float(np.clip(first @ second / np.sqrt((first @ first) * (second @ second)), -1, 1))


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    return pearson(ranks(first), ranks(second))
