"""What the dev rows say of one model against another."""

from typing import Any

import numpy as np

from ..metrics.bootstrap import FEWEST_GROUPS, Statistic, interval_of_mean
from ..metrics.paired import Change, paired_change
from ..tasks.base import Task
from ..tasks.evaluation import Evaluation


def gain(task: Task, before: float, after: float) -> float:
    return after - before if task.higher_is_better else before - after


def has_rows(evaluation: Evaluation) -> bool:
    return all(part.rows is not None for part in evaluation.parts)


def gain_interval(task: Task, warm_start: Evaluation, best: Evaluation) -> list[float] | None:
    """A paired bootstrap: both models are scored on each draw of the same rows. None without enough rows."""
    if not has_rows(best) or any(len(part.rows) < FEWEST_GROUPS for part in best.parts):
        return None

    def stratum(first: Evaluation, second: Evaluation) -> tuple[Statistic, Any]:
        before, after = np.asarray(first.rows), np.asarray(second.rows)
        return (
            lambda drawn: gain(task, task.statistic(before[drawn]), task.statistic(after[drawn])),
            np.arange(len(after)) if second.groups is None else second.groups,
        )

    interval = interval_of_mean([stratum(*pair) for pair in zip(warm_start.parts, best.parts, strict=True)])
    return interval.tolist() if np.isfinite(interval).all() else None


def change_of_losses(warm_start: Evaluation, best: Evaluation) -> Change | None:
    pairs = zip(warm_start.parts, best.parts, strict=True)
    return _change([(first.losses, second.losses, second.groups) for first, second in pairs])


def change_of_guard(name: str, warm_start: Evaluation, best: Evaluation) -> Change | None:
    pairs = zip(warm_start.parts, best.parts, strict=True)
    return _change(
        [(first.guard_rows.get(name), second.guard_rows.get(name), second.groups) for first, second in pairs]
    )


def _change(sets: list[tuple[Any, Any, Any]]) -> Change | None:
    return None if any(before is None or after is None for before, after, _ in sets) else paired_change(sets)
