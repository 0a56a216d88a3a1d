"""How the mean of some scores changed between two models, and whether that could be luck."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from scipy import stats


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
