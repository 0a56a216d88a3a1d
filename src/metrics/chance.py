"""Whether a figure, or its change between two models, could be luck."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist, fmean
from typing import Any

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Chance:
    """A dev figure beside what a model without skill gets.

    Attributes:
        level: The mean of the figure for such a model, such as 0.5 for AUROC.
        spread: Its standard deviation on a dev set like this one.
    """

    figure: str
    value: float
    level: float
    spread: float
    higher_is_better: bool = True

    def needed(self, significance: float, tries: int) -> float:
        """The value that the best of `tries` models without skill passes with a probability of `significance`.

        This is Bonferroni's bound, which holds however alike the checkpoints of a run are.

        >>> round(Chance("auroc", 0.58, level=0.5, spread=0.05).needed(0.01, tries=5), 3)
        0.644
        """
        margin = NormalDist().inv_cdf(1 - significance / tries) * self.spread
        return self.level + margin if self.higher_is_better else self.level - margin

    def is_beaten(self, significance: float, tries: int) -> bool:
        needed = self.needed(significance, tries)
        return self.value > needed if self.higher_is_better else self.value < needed


def mean_of_chances(chances: Sequence[Chance]) -> Chance | None:
    """That of the mean figure over independent dev sets."""
    if not chances:
        return None
    value, level = fmean(each.value for each in chances), fmean(each.level for each in chances)
    spread = math.hypot(*(each.spread for each in chances)) / len(chances)
    return replace(chances[0], value=value, level=level, spread=spread)


def auroc_spread_by_chance(positives: int, negatives: int) -> float:
    """The standard deviation of AUROC when the labels are dealt at random (Mann and Whitney, 1947)."""
    return math.sqrt((positives + negatives + 1) / (12 * positives * negatives))


@dataclass(frozen=True)
class Change:
    """`error` is the standard error of `after - before`, with `freedom` degrees of freedom."""

    before: float
    after: float
    error: float
    freedom: int

    def is_a_fall(self, risk: float) -> bool:
        """A one-sided paired t-test, which calls a change by luck a fall with a probability of `risk`."""
        return self.freedom > 0 and self.before - self.after > float(stats.t.isf(risk, self.freedom)) * self.error


def paired_change(sets: Sequence[tuple[Any, Any, Any]]) -> Change:
    """Each set counts the same. It is its rows' scores before and after, and their groups, or None for single rows.

    >>> change = paired_change([([1, 1, 1, 1], [1, 1, 1, 0], None)])
    >>> change.after, change.error, change.is_a_fall(risk=0.025)
    (0.75, 0.25, False)
    """
    befores, afters, variances, freedom = [], [], [], 0
    for first, second, groups in sets:
        before, after = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
        codes = np.arange(len(after)) if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
        residuals = np.bincount(codes, after - before - (after - before).mean()) / len(after)
        befores.append(before.mean())
        afters.append(after.mean())
        variances.append(np.square(residuals).sum() * len(residuals) / max(len(residuals) - 1, 1))
        freedom += len(residuals) - 1
    return Change(fmean(befores), fmean(afters), math.sqrt(sum(variances)) / len(sets), freedom)
