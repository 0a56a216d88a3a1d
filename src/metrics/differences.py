"""Paired differences between trainings, with intervals that cover both the rows and the seeds.

Rows and seeds are crossed: every seed is scored on every row. The seeds' variance comes from their spread, and the
rows' from a bootstrap. Each gets its own t quantile, after Banerjee (1961), since Satterthwaite's rule covers too
seldom with three seeds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
from scipy import stats

RISK = 0.05


class Difference(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None


class Spread(NamedTuple):
    """The variance between seeds, and its degrees of freedom."""

    variance: float
    freedom: int


@dataclass(frozen=True)
class BySeed:
    """A figure, or a difference of figures, for each seed.

    Attributes:
        draws: For each seed, the [ways, draws] figure on resampled rows. None if the rows are unknown.
        groups: How many groups of rows were resampled.

    >>> (BySeed({0: 0.75, 1: 1.0}) - BySeed({1: 0.5, 2: 0.0})).difference()
    Difference(value=0.5, low=None, high=None)
    """

    values: dict[int, float]
    draws: dict[int, np.ndarray] | None = None
    groups: int = 0

    def __sub__(self, other: Self) -> "BySeed":
        """Over the seeds that both have."""
        seeds = [seed for seed in self.values if seed in other.values]
        draws = self.draws and other.draws and {seed: self.draws[seed] - other.draws[seed] for seed in seeds}
        return BySeed({seed: self.values[seed] - other.values[seed] for seed in seeds}, draws or None, self.groups)

    @classmethod
    def mean(cls, parts: Sequence[Self]) -> Self:
        """Over the seeds that all have."""
        seeds = [seed for seed in parts[0].values if all(seed in part.values for part in parts)]
        values = {seed: fmean(part.values[seed] for part in parts) for seed in seeds}
        drawn = [part.draws for part in parts if part.draws]
        if len(drawn) < len(parts):
            return cls(values)
        return cls(values, {seed: np.mean([each[seed] for each in drawn], 0) for seed in seeds}, parts[0].groups)

    def spread(self) -> Spread:
        return Spread(float(np.var(list(self.values.values()), ddof=1)), len(self.values) - 1)

    def difference(self, risk: float = RISK, pooled: Spread | None = None) -> Difference | None:
        """The mean, with an interval that misses the truth with a probability of `risk`. One seed gives no interval."""
        seeds = len(self.values)
        if seeds < 2:
            return Difference(*self.values.values()) if seeds else None
        spread = pooled or self.spread()
        half = math.hypot(
            stats.t.isf(risk / 2, spread.freedom) * math.sqrt(spread.variance / seeds),
            stats.t.isf(risk / 2, max(self.groups - 1, 1)) * math.sqrt(self._variance_of_rows()),
        )
        mean = fmean(self.values.values())
        return Difference(mean, mean - half, mean + half)

    def seeds_dominate(self) -> bool:
        """Whether most of the interval's width is owed to them."""
        freedom = len(self.values) - 1
        of_seeds = stats.t.isf(RISK / 2, freedom) ** 2 * self.spread().variance / len(self.values)
        return bool(self.draws) and of_seeds > stats.norm.isf(RISK / 2) ** 2 * self._variance_of_rows()

    def _variance_of_rows(self) -> float:
        """What all seeds share of it, which is the mean covariance of two. The rest is in their spread already."""
        if not self.draws:
            return 0.0
        ways = np.stack(list(self.draws.values()), axis=1)
        covariances = [np.cov(way[:, np.isfinite(way).all(0)]) for way in ways]
        shared = max(each[np.triu_indices(len(each), 1)].mean() for each in covariances)
        return max(0.0, float(shared)) * self.groups / max(self.groups - 1, 1)


def pooled_spread(settings: Sequence[BySeed]) -> Spread | None:
    """That of a difference between any two, as in a blocked analysis of variance. None if their spreads differ."""
    settings = [each for each in settings if len(each.values) > 1]
    samples = [list(each.values.values()) for each in settings]
    if len(settings) < 3 or not all(map(np.ptp, samples)) or stats.bartlett(*samples).pvalue < RISK:
        return None
    pairs = (first - second for place, first in enumerate(settings) for second in settings[:place])
    if not (spreads := [pair.spread() for pair in pairs if len(pair.values) > 1]):
        return None
    variances, weights = zip(*spreads, strict=True)
    return Spread(fmean(variances, weights), sum(map(len, samples)) - len(samples) - max(map(len, samples)) + 1)
