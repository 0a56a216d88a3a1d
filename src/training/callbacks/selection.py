"""Selecting the best checkpoint that would pass the gate."""

import logging
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint

from ...errors import InputError
from ...storage.run_folder import RunFolder
from ...storage.weights import read_checkpoint
from ...tasks.base import Task
from ...tasks.evaluation import Evaluation
from ..evidence import gain
from ..gate import TIE, Gate, reason_not_to_ship

log = logging.getLogger(__name__)


class Selection(Checkpoint):
    """Keeps `best.ckpt`, beginning with the warm start, which Lightning's ModelCheckpoint would overlook.

    A checkpoint that passes the gate outranks any that does not. Its figures and the gate's answer are stored inside
    the file, so that no kill can make them disagree.

    Attributes:
        latest: The evaluation of the last validation.
        refusal: Why the best checkpoint may not ship, or None if it may.
        best_model_path, best_model_score: As in ModelCheckpoint.
    """

    run: RunFolder
    gate: Gate
    warm_start: Evaluation
    latest: Evaluation

    def __init__(self, run: RunFolder | None = None, gate: Gate | None = None) -> None:
        self.best_model_path = ""
        self.best_model_score: float | None = None
        if run is not None and gate is not None:
            self.begin_run(run, gate)

    def begin_run(self, run: RunFolder, gate: Gate) -> None:
        self.run, self.gate, self.best_model_path = run, gate, str(run.best_checkpoint)
        self.best: dict[str, float] = {}
        self.best_step = 0
        self.refusal: str | None = None
        self.latest_step: int | None = None

    def setup(self, trainer: Trainer, task: Any, stage: str) -> None:
        if not self.best_model_path:
            raise InputError("Selection needs a gated run. Use nearkin.fit, or else Lightning's ModelCheckpoint.")

    def on_validation_start(self, trainer: Trainer, task: Any) -> None:
        task.weights_have_moved |= trainer.global_step > 0  # a callback may put averaged weights in their place

    def on_validation_epoch_end(self, trainer: Trainer, task: Any) -> None:
        """Lightning would log what callbacks give here at the step before."""
        task.log("step", float(trainer.global_step))

    def on_train_epoch_end(self, trainer: Trainer, task: Any) -> None:
        self.on_validation_epoch_end(trainer, task)

    def on_validation_batch_end(
        self, trainer: Trainer, task: Any, outputs: Any, batch: Any, index: int, dataloader_idx: int = 0
    ) -> None:
        """Only now is it certain that the task holds the weights that were scored, and not yet the raw ones again."""
        if trainer.sanity_checking:
            return
        figures, step = task.latest.figures, trainer.global_step
        if self.latest_step is None:  # a resumed run too begins by scoring the warm start
            self._begin(trainer, task)
        self.latest, self.latest_step = task.latest, step
        for logger in trainer.loggers:
            logger.log_metrics({f"dev/{name}": value for name, value in figures.items()}, step)
        # Only the first rank holds the rows that the gate resamples.
        is_kept, refusal = trainer.strategy.broadcast(self._judge(task) if trainer.is_global_zero else (False, None))
        if is_kept:
            self.best, self.best_step, self.refusal = figures, step, refusal
            task.checkpoint_notes["refusal"] = refusal
            trainer.save_checkpoint(self.run.best_checkpoint, weights_only=True)
            del task.checkpoint_notes["refusal"]
        self.best_model_score = self.best.get(task.metric)
        when = f"Step {step} of {trainer.max_steps}" if step else "Warm start"
        mark = "" if not step else " (best)" if is_kept else f" (not kept: {refusal})" if refusal else ""
        log.info("%s: dev %s %.4f%s", when, task.metric, figures[task.metric], mark)

    def _begin(self, trainer: Trainer, task: Any) -> None:
        self.warm_start = task.latest
        if not trainer.is_global_zero:
            return
        self.gate.require_usable(task, self.warm_start)
        if self.run.best_checkpoint.exists():
            stored = read_checkpoint(self.run.best_checkpoint)
            self.best, self.best_step = stored["dev_figures"], stored["global_step"]
            # A run of format 1 stored no answer, and its gate needed only the figures.
            self.refusal = stored.get("refusal", reason_not_to_ship(task, self.warm_start.figures, self.best))

    def _judge(self, task: Any) -> tuple[bool, str | None]:
        """Whether to keep the latest checkpoint, and the gate's refusal of it, where that decided or is kept."""
        is_better = not self.best or self._beats_best(task, task.latest.figures)
        best_passes = bool(self.best) and self.refusal is None
        if best_passes and not is_better:
            return False, None
        refusal = self.gate.refusal(task, self.warm_start, task.latest)
        if refusal is None:
            return True, None
        return is_better and not best_passes, refusal if is_better else None

    def _beats_best(self, task: Task, figures: dict[str, float]) -> bool:
        change = gain(task, self.best[task.metric], figures[task.metric])
        if abs(change) > TIE or task.tie_breaker is None:
            return change > TIE
        return figures[task.tie_breaker] > self.best[task.tie_breaker] + TIE
