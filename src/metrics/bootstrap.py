"""Confidence intervals by resampling groups of rows."""

from collections.abc import Callable, Sequence

import numpy as np

Statistic = Callable[[np.ndarray], float | np.ndarray]
_FEWEST_GROUPS = 5


def bootstrap_interval(statistic: Statistic, groups: Sequence | np.ndarray, draws: int = 500) -> np.ndarray:
    """The 2.5th and 97.5th percentiles of `statistic(row indices)`. Draws on which it is NaN are left out."""
    return np.nanpercentile(_resampled(statistic, groups, draws), [2.5, 97.5], axis=0)


def interval_of_mean(strata: Sequence[tuple[Statistic, Sequence | np.ndarray]], draws: int = 500) -> np.ndarray:
    """The interval of the mean of several statistics, each of which is resampled within its own groups.

    A handful of groups gives too narrow an interval, and one gives a point. Their single rows are then resampled too,
    and the interval spans both. It is NaN for a handful of rows.
    """
    if any(len(groups) < _FEWEST_GROUPS for _, groups in strata):
        return np.full(2, np.nan)
    of_groups = _interval(strata, draws)
    are_few = [len(np.unique(np.asarray(groups))) < _FEWEST_GROUPS for _, groups in strata]
    if not any(are_few):
        return of_groups
    finer = [
        (statistic, np.arange(len(groups)) if few else groups)
        for (statistic, groups), few in zip(strata, are_few, strict=True)
    ]
    of_rows = _interval(finer, draws)
    return np.array([min(of_groups[0], of_rows[0]), max(of_groups[1], of_rows[1])])


def _interval(strata: Sequence[tuple[Statistic, Sequence | np.ndarray]], draws: int) -> np.ndarray:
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
