"""The callbacks of a gated run. A config may name `Selection` and `DevEarlyStopping`."""

import logging
import shutil
from typing import Any

from lightning import Callback, Trainer
from lightning.pytorch.callbacks import Checkpoint, EarlyStopping, RichProgressBar
from torch.optim.lr_scheduler import LambdaLR

from ..errors import InputError
from ..storage.atomic import atomic_file
from ..storage.migrations import NOT_JUDGED
from ..storage.run_folder import RunFolder
from ..storage.weights import read_checkpoint
from ..tasks.base import Task
from ..tasks.evaluation import Evaluation
from .gate import TIE, Gate

log = logging.getLogger(__name__)


class Selection(Checkpoint):
    """Keeps `best.ckpt`, beginning with the warm start, which Lightning's ModelCheckpoint would overlook.

    A checkpoint that passes the gate outranks any that does not. Its figures and the gate's answer are stored inside
    the file, so that no kill can make them disagree. A sweep ranks the best *trained* checkpoint, so where that is
    another, it is kept too until the run has scored it.

    Attributes:
        latest: The evaluation of the last validation.
        refusal: Why the best checkpoint may not ship, or None if it may.
        warm_start_test: The warm start on the test set, if there is one.
        trained: The figures of the best checkpoint after step 0, whatever the gate says of it.
        best_model_path, best_model_score: As in ModelCheckpoint.
    """

    warm_start: Evaluation
    latest: Evaluation
    best_model_path = ""
    best_model_score: float | None = None

    def begin_run(self, run: RunFolder, gate: Gate) -> None:
        self.run, self.gate, self.best_model_path = run, gate, str(run.best_checkpoint)
        self.best: dict[str, float] = {}
        self.trained: dict[str, float] = {}
        self.best_step = self.trained_step = 0
        self.warm_start_test: Evaluation | None = None
        self.refusal: str | None = None
        self.latest_step: int | None = None

    def setup(self, trainer: Trainer, task: Any, stage: str) -> None:
        if not self.best_model_path:
            raise InputError("Selection needs a gated run. Use nearkin.fit, or else Lightning's ModelCheckpoint.")
        task.get_ready("fit")  # the warm start is the task as training finds it
        task.logs_figures = False  # Lightning would round them to fp32, and the curve would differ from the result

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
        for logger in trainer.loggers:
            logger.log_metrics({f"dev/{name}": value for name, value in figures.items()}, step)
        if self.latest_step is None:  # a resumed run too begins by scoring the warm start
            self._begin(trainer, task)
        self.latest, self.latest_step = task.latest, step
        # Only the first rank holds the rows that the gate resamples.
        is_kept, refusal = trainer.strategy.broadcast(self._judge(task) if trainer.is_global_zero else (False, None))
        if step:
            self._follow_training(trainer, task, is_kept)
        if is_kept:
            self.best, self.best_step, self.refusal = figures, step, refusal
            task.checkpoints.notes["refusal"] = refusal
            trainer.save_checkpoint(self.run.best_checkpoint, weights_only=True)
            del task.checkpoints.notes["refusal"]
        self.best_model_score = self.best.get(task.metric)
        when = f"Step {step} of {trainer.max_steps}" if step else "Warm start"
        mark = "" if not step else " (best)" if is_kept else f" (not kept: {refusal})" if refusal else ""
        log.info("%s: dev %s %.4f%s", when, task.metric, figures[task.metric], mark)

    def _begin(self, trainer: Trainer, task: Any) -> None:
        self.warm_start = task.latest
        if not trainer.is_global_zero:
            return
        self.gate.require_usable(task, self.warm_start)
        self.warm_start_test = task.score("test") if task.datamodule.has_test else None
        if self.run.best_checkpoint.exists():
            stored = read_checkpoint(self.run.best_checkpoint)
            self.best, self.best_step, self.refusal = stored["dev_figures"], stored["global_step"], stored["refusal"]
            if self.refusal == NOT_JUDGED:  # by the rule that needs no rows
                self.refusal = Gate("gain", None).refusal(
                    task, Evaluation(self.warm_start.figures), Evaluation(self.best)
                )
            self.trained, self.trained_step = self.best if self.best_step else {}, self.best_step
        if self.run.trained_checkpoint.exists():
            stored = read_checkpoint(self.run.trained_checkpoint)
            if _beats(task, stored["dev_figures"], self.trained):
                self.trained, self.trained_step = stored["dev_figures"], stored["global_step"]

    def _follow_training(self, trainer: Trainer, task: Any, is_kept: bool) -> None:
        figures = task.latest.figures
        is_top = not _beats(task, self.trained, figures) if is_kept else _beats(task, figures, self.trained)
        if trainer.strategy.broadcast(is_top):  # only the first rank knows the steps before a resume
            self.trained, self.trained_step = figures, trainer.global_step
            if not is_kept:
                trainer.save_checkpoint(self.run.trained_checkpoint, weights_only=True)
        elif is_kept and self.trained_step == self.best_step and trainer.is_global_zero:
            with atomic_file(self.run.trained_checkpoint) as partial:
                shutil.copyfile(self.run.best_checkpoint, partial)

    def _judge(self, task: Any) -> tuple[bool, str | None]:
        """Whether to keep the latest checkpoint, and the gate's refusal of it, where that decided or is kept."""
        is_better = _beats(task, task.latest.figures, self.best)
        best_passes = bool(self.best) and self.refusal is None
        if best_passes and not is_better:
            return False, None
        refusal = self.gate.refusal(task, self.warm_start, task.latest)
        if refusal is None:
            return True, None
        return is_better and not best_passes, refusal if is_better else None


def _beats(task: Task, figures: dict[str, float], others: dict[str, float]) -> bool:
    """Any figures beat none."""
    if not figures or not others:
        return bool(figures)
    change = task.gain(others[task.metric], figures[task.metric])
    if abs(change) > TIE or task.tie_breaker is None:
        return change > TIE
    return figures[task.tie_breaker] > others[task.tie_breaker] + TIE


class DevEarlyStopping(EarlyStopping):
    """Lightning's `EarlyStopping`, with the task's own metric and direction. `patience` counts validations.

    >>> DevEarlyStopping(patience=2).patience
    2
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(monitor="", check_on_train_epoch_end=False, **settings)
        self._settings = settings

    def setup(self, trainer: Trainer, task: Any, stage: str) -> None:
        if stage == "fit":  # the base derives several fields from the direction, so it is set up again
            mode = "max" if task.higher_is_better else "min"
            super().__init__(f"dev/{task.metric}", mode=mode, check_on_train_epoch_end=False, **self._settings)


class ExtendedSchedule(Callback):
    """Sets the first rate of a run that extends another. That one's checkpoint holds its last, which is often zero."""

    def __init__(self, run: RunFolder) -> None:
        self.run = run

    def on_train_start(self, trainer: Trainer, task: Any) -> None:
        # Read only now, since a helping rank may have begun before the first had made the folder.
        if trainer.global_step != self.run.manifest().get("extends", {}).get("step"):
            return
        for scheduler in (config.scheduler for config in trainer.lr_scheduler_configs):
            if isinstance(scheduler, LambdaLR):
                groups = scheduler.optimizer.param_groups
                for group, base, factor in zip(groups, scheduler.base_lrs, scheduler.lr_lambdas, strict=True):
                    group["lr"] = base * factor(trainer.global_step)


class StepProgress(RichProgressBar):
    """A bar for the current epoch, on standard error. It shows no loss, since reading that waits for the device."""

    def __init__(self) -> None:
        super().__init__(console_kwargs={"stderr": True})

    def on_validation_start(self, trainer: Trainer, task: Any) -> None:
        """A validation is one batch, and gets a line of its own in place of a bar."""

    def on_validation_batch_start(self, *args: Any, **kwargs: Any) -> None:
        pass

    def on_validation_batch_end(self, *args: Any, **kwargs: Any) -> None:
        pass
