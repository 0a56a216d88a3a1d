"""Confidence intervals by resampling groups of rows.

A handful of groups gives too narrow an interval, and one gives a point. Their single rows are then resampled too, and
the result spans both ways.
"""

from collections.abc import Callable, Sequence

import numpy as np

Statistic = Callable[[np.ndarray], float | np.ndarray]
Strata = Sequence[tuple[Statistic, Sequence | np.ndarray]]
FEWEST_GROUPS = 5


def bootstrap_interval(statistic: Statistic, groups: Sequence | np.ndarray, draws: int = 500) -> np.ndarray:
    """The 2.5th and 97.5th percentiles of `statistic(row indices)`. Draws on which it is NaN are left out."""
    return interval_of(resample([(statistic, groups)], draws))


def interval_of(ways: np.ndarray) -> np.ndarray:
    """The 95% interval of what `resample` gives, or of a difference of two such on the same groups."""
    ends = np.nanpercentile(ways, [2.5, 97.5], axis=1)
    return np.array([ends[0].min(0), ends[1].max(0)])


def bootstrap_spread(statistic: Statistic, groups: Sequence | np.ndarray, draws: int = 200) -> float:
    """The standard deviation of `statistic(row indices)`. Draws on which it is NaN are left out."""
    return max(float(np.nanstd(values)) for values in resample([(statistic, groups)], draws))


def resample(strata: Strata, draws: int = 500) -> np.ndarray:
    """[ways, draws]: the strata's mean on each draw, by groups, and if those are few, by rows too.

    The draws depend on the groups alone. Runs store them, and pair them later, so they must never change.
    """
    are_few = [len(np.unique(np.asarray(groups))) < FEWEST_GROUPS for _, groups in strata]
    finer = [
        (statistic, np.arange(len(groups)) if few else groups)
        for (statistic, groups), few in zip(strata, are_few, strict=True)
    ]
    return np.array(
        [
            np.mean(
                [_resampled(statistic, groups, draws, seed) for seed, (statistic, groups) in enumerate(way)], axis=0
            )
            for way in ([strata, finer] if any(are_few) else [strata])
        ]
    )


def _resampled(statistic: Statistic, groups: Sequence | np.ndarray, draws: int, seed: int) -> np.ndarray:
    _, codes, sizes = np.unique(np.asarray(groups), return_inverse=True, return_counts=True)
    rng, rows = np.random.default_rng(seed), np.arange(len(codes))
    values = []
    for _ in range(draws):
        times = np.bincount(rng.integers(len(sizes), size=len(sizes)), minlength=len(sizes))
        values.append(statistic(np.repeat(rows, times[codes])))
    return np.array(values)
