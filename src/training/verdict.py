"""What a finished run says of its best checkpoint: the verdict, any warnings, and what to try next."""

import logging
from dataclasses import asdict
from typing import Any

from ..storage.run_folder import CHECKPOINTS
from ..tasks.base import Task
from ..tasks.evaluation import Evaluation
from ..tasks.resampling import gain_interval, has_rows
from ..tasks.scoring import chance_over_sets
from .callbacks import Selection
from .gate import TIE, TOO_SMALL, WORSE

log = logging.getLogger(__name__)

_AT_THE_CEILING = 1e-3


def conclusions(task: Task, selection: Selection, best: Evaluation) -> dict[str, Any]:
    """The fields of `result.json` that judge the run. `best` is the selected model's dev evaluation."""
    refusal, warm_start = selection.refusal, selection.warm_start
    interval, chance = gain_interval(task, warm_start, best), chance_over_sets(task, best)
    doubt, warnings = selection.gate.doubt(task, best), list(best.warnings)
    if refusal is None and doubt:
        warnings.append(f"gate.significance is null, so this model ships although {doubt}")
    for warning in warnings:
        log.warning("%s", warning)
    return {
        "shipped": refusal is None,
        "gain_interval": interval,
        "verdict": _refused(task, selection) if refusal else _shipped(task, selection, best, interval),
        "dev": {"warm_start": warm_start.figures, "best": selection.best},
        "chance": asdict(chance) if chance else None,
        "warnings": warnings,
        "advice": _advice(task, selection, is_within_chance=refusal == doubt) if refusal else None,
    }


def _shipped(task: Task, selection: Selection, best: Evaluation, interval: list[float] | None) -> str:
    before = selection.warm_start.figures[task.metric]
    improvement = task.gain(before, selection.best[task.metric])
    if improvement <= TIE:
        which = f"Step {selection.best_step} only won a tie" if selection.best_step else "The model is that of step 0"
        return f"Shipped, but training added nothing to the dev {task.metric} of {before:.4f}. {which}."
    improved = f"dev {task.metric} improved by {improvement:.4f}"
    if interval is None:
        why = "There are too few dev rows" if has_rows(task, best) else "The task gives no rows"
        stated = improved
    else:
        why = "The dev set is too small"
        stated = f"{improved} (95% interval {interval[0]:+.4f} to {interval[1]:+.4f}"
        if interval[0] > 0:
            return f"Shipped: {stated})."
        stated += ", which includes zero)"
    if fall := selection.gate.proven_fall_of_loss(selection.warm_start, best):
        return f"Shipped: {stated}, and the dev loss fell by {fall:.0%}, which luck does not explain."
    return f"Shipped{'' if interval else ', untested'}: {stated}. {why} to tell whether training added anything."


def _refused(task: Task, selection: Selection) -> str:
    sentences = [f"Not shipped: {selection.refusal}"]
    if selection.gate.debug_setting:
        return sentences[0]
    has_only_the_start = selection.best_step == 0 and selection.gate.must_beat_warm_start(task)
    if has_only_the_start:
        sentences.append(_why_no_gain(task, selection.warm_start, selection.latest))
    which = "last" if has_only_the_start else "best"
    sentences.append(f"To export the {which} checkpoint anyway: nearkin export {CHECKPOINTS}/{which}.ckpt -o FOLDER")
    return " ".join(sentences)


def _why_no_gain(task: Task, warm_start: Evaluation, last: Evaluation) -> str:
    change = task.gain(warm_start.figures[task.metric], last.figures[task.metric])
    if abs(change) <= TIE:
        return "The last step ties with it: either the model has not changed, or the dev set is too small to tell."
    scores = f"the last step scores {last.figures[task.metric]:.4f}"
    interval = gain_interval(task, warm_start, last)
    if interval is not None:
        scores += f" (95% interval of the gain {interval[0]:+.4f} to {interval[1]:+.4f})"
    is_worse = not has_rows(task, last) or (interval is not None and interval[1] < 0)
    return f"{WORSE}: {scores}." if is_worse else f"{TOO_SMALL} whether the model changed: {scores}."


def _advice(task: Task, selection: Selection, is_within_chance: bool) -> str:
    ceiling, warm_start = selection.warm_start.ceiling, selection.warm_start.figures[task.metric]
    if selection.gate.debug_setting:
        return f"leave out trainer.{selection.gate.debug_setting} to train a model that can ship."
    if ceiling is not None and task.metric == task.own_metric and task.gain(warm_start, ceiling) < _AT_THE_CEILING:
        return (
            f"give a harder dev set. On this one, {task.metric} has a ceiling of {ceiling:.4f}, which the warm start "
            "reaches already, so no training can show a gain."
        )
    if is_within_chance:
        return "check that the labels belong to their rows, then give a larger dev set, or train for longer."
    if TOO_SMALL in str(selection.refusal):
        return "give a larger or a harder dev set, or train for longer."
    return "look at the curves, then try another task.lr, more epochs or more data."
