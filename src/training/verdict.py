"""What a finished run says of its best checkpoint: the verdict, any warnings, and what to try next."""

import logging
from dataclasses import asdict
from typing import Any

from ..tasks.base import Task
from ..tasks.evaluation import Evaluation
from .callbacks.selection import Selection
from .gate import SIGNIFICANCE, gain, gain_interval, within_chance

log = logging.getLogger(__name__)

_AT_THE_CEILING = 1e-3


def conclusions(task: Task, selection: Selection, best: Evaluation) -> dict[str, Any]:
    """The fields of `result.json` that judge the run. `best` is the selected model's dev evaluation."""
    gate, refusal, warm_start = selection.gate, selection.refusal, selection.warm_start
    interval, chance = gain_interval(task, warm_start, best), task.chance_over_sets(best)
    doubt = within_chance(chance, gate.significance or SIGNIFICANCE, gate.validations)
    warnings = list(best.warnings)
    if refusal is None and doubt:
        warnings.append(f"gate.significance is null, so this model ships although {doubt}")
    for warning in warnings:
        log.warning("%s", warning)
    if refusal is None and interval and interval[0] <= 0:  # the verdict stores this one
        log.warning("The gain's interval includes zero, so it may be chance. A larger dev set would tell.")
    improvement = gain(task, warm_start.figures[task.metric], selection.best[task.metric])
    return {
        "shipped": refusal is None,
        "gain_interval": interval,
        "verdict": f"Not shipped: {refusal}" if refusal else _shipped(task.metric, improvement, interval),
        "dev": {"warm_start": warm_start.figures, "best": selection.best},
        "chance": asdict(chance) if chance else None,
        "warnings": warnings,
        "advice": _advice(task, selection, is_within_chance=refusal == doubt) if refusal else None,
    }


def _shipped(metric: str, improvement: float, interval: list[float] | None) -> str:
    verdict = f"Shipped: dev {metric} improved by {improvement:.4f}"
    if interval is None:
        return f"{verdict}."
    doubt = ", which includes zero" if interval[0] <= 0 else ""
    return f"{verdict} (95% interval {interval[0]:+.4f} to {interval[1]:+.4f}{doubt})."


def _advice(task: Task, selection: Selection, is_within_chance: bool) -> str:
    ceiling, warm_start = selection.warm_start.ceiling, selection.warm_start.figures[task.metric]
    if selection.gate.debug_setting:
        return f"leave out trainer.{selection.gate.debug_setting} to train a model that can ship."
    if ceiling is not None and gain(task, warm_start, ceiling) < _AT_THE_CEILING:
        return (
            f"give a harder dev set. On this one, {task.metric} has a ceiling of {ceiling:.4f}, which the warm start "
            "reaches already, so no training can show a gain."
        )
    if is_within_chance:
        return "check that the labels belong to their rows, then give a larger dev set, or train for longer."
    return "look at the curves, then try another task.lr, more epochs or more data."
