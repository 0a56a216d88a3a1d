"""Confidence intervals by resampling groups of rows."""

from collections.abc import Callable, Sequence

import numpy as np


def bootstrap_interval(
    statistic: Callable[[np.ndarray], float | np.ndarray], groups: Sequence | np.ndarray, draws: int = 500
) -> np.ndarray:
    """The 2.5th and 97.5th percentiles of `statistic(row indices)`. Draws on which it is NaN are left out."""
    _, codes, sizes = np.unique(np.asarray(groups), return_inverse=True, return_counts=True)
    chance, rows = np.random.default_rng(0), np.arange(len(codes))
    values = []
    for _ in range(draws):
        times = np.bincount(chance.integers(len(sizes), size=len(sizes)), minlength=len(sizes))
        values.append(statistic(np.repeat(rows, times[codes])))
    return np.nanpercentile(np.array(values), [2.5, 97.5], axis=0)
