"""The gate: what a checkpoint must show on the dev set to be shipped."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..defaults import defaults_of
from ..errors import InputError, require_choice, require_number
from ..metrics.bootstrap import Statistic, interval_of_mean
from ..metrics.chance import Chance
from ..tasks.base import Task
from ..tasks.evaluation import Evaluation

_DEFAULTS = defaults_of("config", "gate")
SIGNIFICANCE: float = _DEFAULTS["significance"]
# Smaller changes are the rounding of a metric in fp32.
TIE = 1e-7


def gain(task: Task, before: float, after: float) -> float:
    return after - before if task.higher_is_better else before - after


def reason_not_to_ship(task: Task, warm_start: dict[str, float], best: dict[str, float]) -> str | None:
    """The part of the gate that needs only the figures."""
    if gain(task, warm_start[task.metric], best[task.metric]) <= TIE:
        return f"training did not beat the warm start's dev {task.metric} of {warm_start[task.metric]:.4f}."
    for name in task.must_not_fall:
        if best[name] < warm_start[name] - TIE:
            return f"dev {task.metric} improved, but {name} fell from {warm_start[name]:.4f} to {best[name]:.4f}."
    return None


def gain_interval(task: Task, warm_start: Evaluation, best: Evaluation) -> list[float] | None:
    """A paired bootstrap: both models are scored on each draw of the same rows."""
    if any(part.rows is None for part in best.parts):
        return None

    def stratum(first: Evaluation, second: Evaluation) -> tuple[Statistic, Any]:
        before, after = np.asarray(first.rows), np.asarray(second.rows)
        return (
            lambda drawn: gain(task, task.statistic(before[drawn]), task.statistic(after[drawn])),
            np.arange(len(after)) if second.groups is None else second.groups,
        )

    interval = interval_of_mean([stratum(*pair) for pair in zip(warm_start.parts, best.parts, strict=True)])
    return interval.tolist() if np.isfinite(interval).all() else None


@dataclass(frozen=True)
class Gate:
    """The checks that a checkpoint must pass.

    Args:
        require: `gain` over the warm start, or an `interval` of that gain which excludes zero.
        significance: The risk that a run without skill passes as better than chance. None turns that test off.
        validations: How many checkpoints the run chooses among.
        debug_setting: The trainer setting that makes this a debug run.
    """

    require: str = _DEFAULTS["require"]
    significance: float | None = SIGNIFICANCE
    validations: int = 1
    debug_setting: str | None = None

    def __post_init__(self) -> None:
        require_choice("gate.require", self.require, ("gain", "interval"))
        if self.significance is not None:
            require_number("gate.significance", self.significance, 1e-9, 0.5)

    def require_usable(self, task: Task, warm_start: Evaluation) -> None:
        """Refuse before training what the gate could not judge after it."""
        if warm_start.parts[0].rows is None and (self.require == "interval" or task.chance_level is not None):
            need = "gate.require=interval" if self.require == "interval" else "A chance_level"
            raise InputError(f"{need} needs rows to resample. Give `rows` in {type(task).__name__}.evaluate.")

    def refusal(self, task: Task, warm_start: Evaluation, candidate: Evaluation) -> str | None:
        """Why the candidate may not ship, or None if it may. The cheap checks come first."""
        if self.debug_setting:
            return f"trainer.{self.debug_setting} makes this a debug run."
        return (
            reason_not_to_ship(task, warm_start.figures, candidate.figures)
            or self._within_chance(task, candidate)
            or self._interval_includes_zero(task, warm_start, candidate)
        )

    def _within_chance(self, task: Task, candidate: Evaluation) -> str | None:
        if self.significance is None:
            return None
        return within_chance(task.chance_over_sets(candidate), self.significance, self.validations)

    def _interval_includes_zero(self, task: Task, warm_start: Evaluation, candidate: Evaluation) -> str | None:
        if self.require != "interval":
            return None
        interval = gain_interval(task, warm_start, candidate)
        if interval is None:
            return "the gain has no interval, since the metric is undefined on resampled dev rows."
        if interval[0] <= 0:
            return f"the gain's 95% interval, {interval[0]:+.4f} to {interval[1]:+.4f}, includes zero."
        return None


def within_chance(chance: Chance | None, significance: float, validations: int) -> str | None:
    if chance is None or chance.is_beaten(significance, validations):
        return None
    needed = chance.needed(significance, validations)
    return (
        f"dev {chance.figure} is {chance.value:.4f}, which chance could give. Chance is {chance.level:g}, and on a dev "
        f"set of this size the best of {validations} checkpoints must pass {needed:.4f}."
    )
