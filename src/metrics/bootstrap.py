"""Confidence intervals by resampling groups of rows."""

from collections.abc import Callable, Sequence

import numpy as np

Statistic = Callable[[np.ndarray], float | np.ndarray]


def bootstrap_interval(statistic: Statistic, groups: Sequence | np.ndarray, draws: int = 500) -> np.ndarray:
    """The 2.5th and 97.5th percentiles of `statistic(row indices)`. Draws on which it is NaN are left out."""
    return np.nanpercentile(_resampled(statistic, groups, draws), [2.5, 97.5], axis=0)


def interval_of_mean(strata: Sequence[tuple[Statistic, Sequence | np.ndarray]], draws: int = 500) -> np.ndarray:
    """The interval of the mean of several statistics, each of which is resampled within its own groups."""
    values = [_resampled(statistic, groups, draws, seed) for seed, (statistic, groups) in enumerate(strata)]
    return np.nanpercentile(np.mean(values, axis=0), [2.5, 97.5])


def bootstrap_spread(statistic: Statistic, groups: Sequence | np.ndarray, draws: int = 200) -> float:
    """The standard deviation of `statistic(row indices)`. Draws on which it is NaN are left out."""
    return float(np.nanstd(_resampled(statistic, groups, draws)))


def _resampled(statistic: Statistic, groups: Sequence | np.ndarray, draws: int, seed: int = 0) -> np.ndarray:
    _, codes, sizes = np.unique(np.asarray(groups), return_inverse=True, return_counts=True)
    rng, rows = np.random.default_rng(seed), np.arange(len(codes))
    values = []
    for _ in range(draws):
        times = np.bincount(rng.integers(len(sizes), size=len(sizes)), minlength=len(sizes))
        values.append(statistic(np.repeat(rows, times[codes])))
    return np.array(values)
