"""A run has to earn its model: score the warm start, fit, select, gate, export."""

import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from lightning import Trainer

from ..errors import InputError
from ..storage.atomic import atomic_file
from ..storage.run_folder import RunFolder
from ..storage.weights import read_checkpoint
from ..tasks.base import Task
from ..training import loggers
from ..training.callbacks import Selection
from ..training.export import require_exportable
from ..training.gate import Gate
from ..training.schedule import Schedule, plan_schedule
from ..training.signals import StopSignals, is_main_process
from ..training.trainer import build_trainer, lightning_quiet, listed, require_trainer_settings
from .concluding import conclude
from .record import Record, require_extendable

log = logging.getLogger(__name__)


@dataclass
class Recipe:
    """The objects that a record describes.

    Attributes:
        task: It is attached to its loaded datamodule.
        new_task: Makes a task like it that has seen nothing of the training, to check the export with.
        trainer: The Trainer's keywords, with at least those of `conf/trainer/default.yaml`.
        began: When the work began, by `time.monotonic`.
    """

    task: Task
    new_task: Callable[[], Task]
    trainer: dict[str, Any]
    began: float


def run_gated(record: Record, recipe: Recipe, run: RunFolder, signals: StopSignals) -> None:
    task, data, settings, values = recipe.task, recipe.task.datamodule, recipe.trainer, record.values
    require_trainer_settings(settings)
    require_exportable(task)
    for member in data.members():
        member.require_rows_of_its_own()
    schedule = plan_schedule(settings, data.batches_per_epoch)
    _take_over(run, schedule.steps)
    selection = next((each for each in listed(settings.get("callbacks")) if isinstance(each, Selection)), Selection())
    gate = values["gate"]
    selection.begin_run(run, Gate(gate["require"], gate["significance"], schedule.validations, schedule.debug_setting))
    with lightning_quiet():
        loading_seconds = time.monotonic() - recipe.began
        trainer = build_trainer(settings, values["checkpoint"], schedule, run, selection, signals, loading_seconds)
        data.require_shareable(trainer.world_size)
        if trainer.is_global_zero:
            run.require_same_data(data.fingerprints)
    try:
        with lightning_quiet(), _lent_to_the_run(task, run, schedule):
            _fit(trainer, task, values, run, selection)
        if signals.owns_process and torch.distributed.is_initialized():  # a caller's next run needs the same group
            torch.distributed.destroy_process_group()
        if trainer.is_global_zero:
            conclude(record, task, recipe.new_task, selection, recipe.began)
    finally:
        loggers.close(trainer.loggers, has_failed=not run.finished)


@contextmanager
def _lent_to_the_run(task: Task, run: RunFolder, schedule: Schedule) -> Iterator[None]:
    """The caller may go on to use the task and its data."""
    data = task.datamodule
    data.shared_folder = run.shared_by_ranks
    data.overfit_batches, data.batches_in_debug_epoch = schedule.overfit_batches, schedule.batches_in_debug_epoch
    try:
        yield
    finally:
        data.shared_folder, data.overfit_batches, data.batches_in_debug_epoch = None, 0, 0
        task.logs_figures = True


def _take_over(run: RunFolder, planned_steps: int) -> None:
    """If the run extends another, copy that one's curves and checkpoints."""
    if not is_main_process() or (extends := run.manifest().get("extends")) is None:
        return
    if planned_steps <= extends["step"]:
        raise InputError(
            f"The run took {extends['step']} steps, and its extension would end at step {planned_steps}. "
            "Give the whole new length in trainer.max_epochs or trainer.max_steps."
        )
    if not run.last_checkpoint.exists():
        earlier = RunFolder(extends["run"])
        require_extendable(earlier)
        for name in ("metrics_file", "best_checkpoint", "last_checkpoint"):  # the last one marks the copy as whole
            if getattr(earlier, name).is_file():
                with atomic_file(getattr(run, name)) as partial:
                    shutil.copyfile(getattr(earlier, name), partial)


def _fit(trainer: Trainer, task: Task, values: dict[str, Any], run: RunFolder, selection: Selection) -> None:
    """Score the warm start, then train from it or from the last checkpoint, and score the last step."""
    loggers.log_settings(trainer.loggers, values, task.metric)
    data = task.datamodule
    trainer.validate(task, datamodule=data, verbose=False)
    checkpoint = run.last_checkpoint if run.last_checkpoint.exists() else None
    if checkpoint:
        log.info("Resuming from step %d of %d.", read_checkpoint(checkpoint)["global_step"], trainer.max_steps)
    trainer.fit(task.train(), datamodule=data, ckpt_path=checkpoint, weights_only=True)
    if selection.latest_step != trainer.global_step:
        trainer.validate(task, datamodule=data, verbose=False)
    trainer.strategy.barrier()
