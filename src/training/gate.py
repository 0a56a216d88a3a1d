"""The gate: what a checkpoint must show on the dev set to be shipped."""

from dataclasses import dataclass
from typing import Any

from ..bounds import between, one_of, require
from ..defaults import defaults_of
from ..errors import InputError
from ..metrics.chance import Change, paired_change
from ..tasks.base import Task
from ..tasks.evaluation import Evaluation
from ..tasks.resampling import gain_interval, has_rows, strata_of
from ..tasks.scoring import chance_over_sets

_DEFAULTS = defaults_of("config", "gate")
SIGNIFICANCE: float = _DEFAULTS["significance"]
# Smaller changes are the rounding of a metric in fp32.
TIE = 1e-7
# Training on shuffled pairs also lowers a dev loss, steadily enough for a t-test, but by less than this share.
_LEAST_FALL_OF_LOSS = 0.05
_RISK_OF_A_FALSE_FALL = 0.025  # as at one end of a 95% interval
TOO_SMALL = "The dev set is too small to tell"
WORSE = "The model got worse"


def lack_of_gain(task: Task, warm_start: dict[str, float], best: dict[str, float]) -> str | None:
    if task.gain(warm_start[task.metric], best[task.metric]) > TIE:
        return None
    return f"training did not beat the warm start's dev {task.metric} of {warm_start[task.metric]:.4f}."


@dataclass(frozen=True)
class Gate:
    """The checks that a checkpoint must pass.

    Args:
        require: `evidence` that the gain is real, any `gain` over the warm start, or an `interval` above zero.
        significance: The risk that a run without skill passes as better than chance. None turns that test off.
        validations: How many trained checkpoints the run chooses among.
        debug_setting: The trainer setting that makes this a debug run.
    """

    require: str = _DEFAULTS["require"]
    significance: float | None = SIGNIFICANCE
    validations: int = 1
    debug_setting: str | None = None

    def __post_init__(self) -> None:
        require("gate.require", self.require, one_of(("evidence", "gain", "interval")))
        require("gate.significance", self.significance, between(1e-9, 0.5) | None)

    def require_usable(self, task: Task, warm_start: Evaluation) -> None:
        """Refuse before training what the gate could not judge after it."""
        remedy = f"Give `rows` in {type(task).__name__}.evaluate."
        if self.require == "interval" and not has_rows(task, warm_start):
            raise InputError(f"gate.require=interval needs rows to resample, and {task.metric} has none. {remedy}")
        if task.chance_level is not None and not strata_of(task, warm_start, task.own_metric):
            raise InputError(f"A chance_level needs rows to resample. {remedy}")

    def must_beat_warm_start(self, task: Task) -> bool:
        return task.protects_warm_start or self.require != "evidence"

    def refusal(self, task: Task, warm_start: Evaluation, candidate: Evaluation) -> str | None:
        """Why the candidate may not ship, or None if it may. The cheap checks come first."""
        if self.debug_setting:
            return f"trainer.{self.debug_setting} makes this a debug run."
        if not self.must_beat_warm_start(task):
            return self._within_chance(task, candidate) or (self.significance and candidate.objection) or None
        return (
            lack_of_gain(task, warm_start.figures, candidate.figures)
            or self._fallen_guard(task, warm_start, candidate)
            or self._traded_too_much(task, warm_start.figures, candidate.figures)
            or self._within_chance(task, candidate)
            or self._unproven(task, warm_start, candidate)
        )

    def doubt(self, task: Task, candidate: Evaluation) -> str | None:
        """Why chance could give the candidate's figure, also where that does not stop it."""
        chance, significance = chance_over_sets(task, candidate), self.significance or SIGNIFICANCE
        tries = self.validations + (not self.must_beat_warm_start(task))
        if chance is None or chance.is_beaten(significance, tries):
            return None
        return (
            f"dev {chance.figure} is {chance.value:.4f}, which chance could give. Chance is {chance.level:g}, and on "
            f"a dev set of this size the best of {tries} checkpoints must pass "
            f"{chance.needed(significance, tries):.4f}. Either the model has no skill, or the dev set is too small to "
            "tell."
        )

    def proven_fall_of_loss(self, warm_start: Evaluation, candidate: Evaluation) -> float | None:
        """The share by which the dev loss fell, if neither luck nor drift explains it."""
        change = change_of_losses(warm_start, candidate)
        if change is None or not change.is_a_fall((self.significance or SIGNIFICANCE) / self.validations):
            return None
        share = 1 - change.after / change.before
        return share if share >= _LEAST_FALL_OF_LOSS else None

    def _within_chance(self, task: Task, candidate: Evaluation) -> str | None:
        return None if self.significance is None else self.doubt(task, candidate)

    def _fallen_guard(self, task: Task, warm_start: Evaluation, candidate: Evaluation) -> str | None:
        for name in task.must_not_fall:
            before, after = warm_start.figures[name], candidate.figures[name]
            if task.gain(before, after, name) >= -TIE:
                continue
            moved = "fell" if after < before else "rose"
            fall = f"dev {task.metric} improved, but {name} {moved} from {before:.4f} to {after:.4f}."
            if _is_really_worse(task, name, warm_start, candidate):
                return f"{fall} {WORSE} at that."
            if self.require != "evidence":
                return f"{fall} {TOO_SMALL} whether that fall is real, but gate.require={self.require} allows none."
        return None

    def _traded_too_much(self, task: Task, before: dict[str, float], after: dict[str, float]) -> str | None:
        for figure, most in task.may_fall_by.items() if self.require == "evidence" else ():
            for name in (name for name in before if name.partition("/")[0] == figure):  # also of each data set
                if after[name] < before[name] - most - TIE:
                    return (
                        f"dev {task.metric} improved, but {name} fell from {before[name]:.4f} to {after[name]:.4f}, "
                        f"which is more than {most:g}. {WORSE} at that."
                    )
        return None

    def _unproven(self, task: Task, warm_start: Evaluation, candidate: Evaluation) -> str | None:
        if self.require == "gain" or not has_rows(task, candidate):
            return None
        if self.require == "evidence" and self.proven_fall_of_loss(warm_start, candidate):
            return None
        interval = gain_interval(task, warm_start, candidate)
        if interval is not None and interval[0] > 0:
            return None
        improvement = task.gain(warm_start.figures[task.metric], candidate.figures[task.metric])
        why = "there are too few dev rows to give that an interval"
        if interval is not None:
            why = f"the gain's 95% interval, {interval[0]:+.4f} to {interval[1]:+.4f}, includes zero"
        return f"dev {task.metric} improved by {improvement:.4f}, but {why}. {TOO_SMALL} whether the gain is real."


def change_of_losses(warm_start: Evaluation, best: Evaluation) -> Change | None:
    pairs = zip(warm_start.parts, best.parts, strict=True)
    return _change([(first.losses, second.losses, second.groups) for first, second in pairs])


def _is_really_worse(task: Task, name: str, warm_start: Evaluation, best: Evaluation) -> bool:
    """Without rows, nothing shows that it is noise."""
    order = (warm_start, best) if task.gain(0, 1, name) > 0 else (best, warm_start)
    pairs = zip(order[0].parts, order[1].parts, strict=True)
    change = _change([(high.guard_rows.get(name), low.guard_rows.get(name), low.groups) for high, low in pairs])
    if change is not None:
        return change.is_a_fall(_RISK_OF_A_FALSE_FALL)
    interval = gain_interval(task, warm_start, best, name)
    return interval is None or interval[1] < 0


def _change(sets: list[tuple[Any, Any, Any]]) -> Change | None:
    return None if any(before is None or after is None for before, after, _ in sets) else paired_change(sets)
