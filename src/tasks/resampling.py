"""A task's figures on resampled rows, which all of a run's intervals and a sweep's come from."""

from typing import Any

import numpy as np

from ..metrics.bootstrap import FEWEST_GROUPS, Statistic, interval_of, resample
from .evaluation import Evaluation


def strata_of(task: Any, evaluation: Evaluation, figure: str) -> list[tuple[Statistic, np.ndarray]]:
    """For each data set, the figure as a function of some rows' numbers, and their groups. Empty without rows."""
    of_a_set, _, name = figure.rpartition("/")
    if name in evaluation.of_each_set:
        return strata_of(task, evaluation.of_each_set[name], of_a_set)
    strata = [_stratum(task, part, figure) for part in evaluation.parts]
    return [each for each in strata if each] if all(strata) else []


def _stratum(task: Any, part: Evaluation, figure: str) -> tuple[Statistic, np.ndarray] | None:
    statistics = task.other_statistics() | {task.own_metric: task.statistic}
    if figure in statistics and part.rows is not None:
        rows, statistic = np.asarray(part.rows), statistics[figure]
    elif figure in part.guard_rows:
        rows, statistic = np.asarray(part.guard_rows[figure]), np.mean
    else:
        return None
    groups = np.arange(len(rows)) if part.groups is None else np.asarray(part.groups)
    return lambda drawn: statistic(rows[drawn]), groups


def has_rows(task: Any, evaluation: Evaluation) -> bool:
    return bool(strata_of(task, evaluation, task.metric))


def draws_of(task: Any, evaluation: Evaluation, figure: str) -> np.ndarray | None:
    """As `resample` gives them. None without enough rows."""
    strata = strata_of(task, evaluation, figure)
    if figure not in evaluation.draws and strata and all(len(groups) >= FEWEST_GROUPS for _, groups in strata):
        evaluation.draws[figure] = resample(strata)
    return evaluation.draws.get(figure)


def gain_interval(task: Any, before: Evaluation, after: Evaluation, figure: str | None = None) -> list[float] | None:
    """A paired bootstrap of the metric, or of another figure: both models are scored on each draw of the same rows."""
    first, second = (draws_of(task, each, figure or task.metric) for each in (before, after))
    if first is None or second is None:
        return None
    interval = interval_of(task.gain(first, second, figure))
    return interval.tolist() if np.isfinite(interval).all() else None
