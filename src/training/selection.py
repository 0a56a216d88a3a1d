"""Selecting the best checkpoint, and the gate that it must pass."""

import logging
from typing import Any

from lightning import Callback, Trainer

from ..storage.run_folder import RunFolder
from ..tasks.base import Task
from .checkpoints import read_checkpoint

log = logging.getLogger(__name__)

# Smaller changes are rounding.
_TIE = 1e-9


def gain(task: Task, before: float, after: float) -> float:
    return after - before if task.higher_is_better else before - after


def reason_not_to_ship(task: Task, warm_start: dict[str, float], best: dict[str, float]) -> str | None:
    if gain(task, warm_start[task.metric], best[task.metric]) <= _TIE:
        return f"training did not beat the warm start's dev {task.metric} of {warm_start[task.metric]:.4f}."
    for name in task.must_not_fall:
        if best[name] < warm_start[name] - _TIE:
            return f"dev {task.metric} improved, but {name} fell from {warm_start[name]:.4f} to {best[name]:.4f}."
    return None


class Selection(Callback):
    """Keeps `best.ckpt`, beginning with the warm start, which Lightning's ModelCheckpoint would overlook.

    The best figures are stored inside that file, so that no kill can make the two disagree.
    """

    def __init__(self, run: RunFolder) -> None:
        self.run = run
        self.best: dict[str, float] = {}
        self.best_step = 0
        self.latest_step: int | None = None
        if run.best_checkpoint.exists():
            stored = read_checkpoint(run.best_checkpoint)
            self.best, self.best_step = stored["dev_figures"], stored["global_step"]

    def on_validation_end(self, trainer: Trainer, task: Any) -> None:
        figures, self.latest_step = task.latest.figures, trainer.global_step
        for logger in trainer.loggers:
            logger.log_metrics({f"dev/{name}": value for name, value in figures.items()}, trainer.global_step)
        improved = not self.best or self._beats_best(task, figures)
        if improved:
            self.best, self.best_step = figures, trainer.global_step
            trainer.save_checkpoint(self.run.best_checkpoint, weights_only=True)
        when = f"Step {trainer.global_step} of {trainer.max_steps}" if trainer.global_step else "Warm start"
        mark = " (best)" if improved and trainer.global_step else ""
        log.info("%s: dev %s %.4f%s", when, task.metric, figures[task.metric], mark)

    def _beats_best(self, task: Task, figures: dict[str, float]) -> bool:
        change = gain(task, self.best[task.metric], figures[task.metric])
        if abs(change) > _TIE or task.tie_breaker is None:
            return change > _TIE
        return figures[task.tie_breaker] > self.best[task.tie_breaker] + _TIE
