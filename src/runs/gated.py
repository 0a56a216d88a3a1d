"""A run has to earn its model: score the warm start, fit, select, gate, export."""

import logging
import math
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.loggers import TensorBoardLogger, WandbLogger

from ..errors import InputError
from ..reports.model_card import model_card
from ..reports.run_report import write_run_report
from ..storage.atomic import atomic_file, atomic_folder, write_text
from ..storage.manifest import write_json
from ..storage.run_folder import RunFolder
from ..storage.weights import read_checkpoint
from ..tasks.base import Task
from ..tasks.evaluation import Evaluation
from ..training.callbacks import Selection
from ..training.export import Scores, check_export, export, require_exportable
from ..training.gate import Gate
from ..training.schedule import plan_schedule
from ..training.signals import StopSignals, is_main_process
from ..training.trainer import build_trainer, lightning_quiet, listed, require_trainer_settings
from ..training.verdict import conclusions
from .card import describe
from .record import Record, require_extendable

log = logging.getLogger(__name__)

_LIBRARIES = ("nearkin", "torch", "lightning", "transformers", "sentence-transformers", "datasets")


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
        data.shared_folder = run.shared_by_ranks
        data.overfit_batches, data.batches_in_debug_epoch = schedule.overfit_batches, schedule.batches_in_debug_epoch
        try:
            _fit(trainer, task, values, run, selection)
        finally:  # the caller may go on to use it
            data.shared_folder, data.overfit_batches, data.batches_in_debug_epoch = None, 0, 0
            task.logs_figures = True
    if signals.owns_process and torch.distributed.is_initialized():  # a caller's next run needs the same group
        torch.distributed.destroy_process_group()
    if trainer.is_global_zero:
        _conclude(record, recipe, run, selection)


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
    for logger in trainer.loggers:
        if isinstance(logger, TensorBoardLogger):  # its page of settings lists only runs that name a metric
            logger.log_hyperparams(values, {f"dev/{task.metric}": math.nan}, step=0)
        else:
            logger.log_hyperparams(values)
    data = task.datamodule
    trainer.validate(task, datamodule=data, verbose=False)
    checkpoint = run.last_checkpoint if run.last_checkpoint.exists() else None
    if checkpoint:
        log.info("Resuming from step %d of %d.", read_checkpoint(checkpoint)["global_step"], trainer.max_steps)
    trainer.fit(task.train(), datamodule=data, ckpt_path=checkpoint, weights_only=True)
    if selection.latest_step != trainer.global_step:
        trainer.validate(task, datamodule=data, verbose=False)
    for logger in trainer.loggers:
        if isinstance(logger, WandbLogger):  # or a sweep's next job would log into this one
            logger.experiment.finish()
    trainer.strategy.barrier()


def _conclude(record: Record, recipe: Recipe, run: RunFolder, selection: Selection) -> None:
    """Give the task its selected weights, ship them if they are earned, and write the report and the result."""
    task, data, trainer = recipe.task, recipe.task.datamodule, recipe.task.trainer
    result: dict[str, Any] = {
        "format_version": run.manifest()["format_version"],
        "task": record.choices.get("task", type(task).__name__),
        "metric": task.metric,
        "higher_is_better": task.higher_is_better,
        "warm_start": selection.warm_start.figures[task.metric],
        "best": selection.best[task.metric],
        "best_step": selection.best_step,
        "steps": trainer.global_step,
        "seed": record.values["seed"],
        "precision": trainer.precision,
        "usage": task.usage,
        "data": {"fingerprints": data.fingerprints, "counts": data.counts},
        "versions": {library: version(library) for library in _LIBRARIES},
    }
    task.load_state_dict(read_checkpoint(run.best_checkpoint)["state_dict"], strict=False)
    task.latest, task.weights_have_moved = Evaluation(selection.best), True
    task.eval().to(trainer.strategy.root_device)  # the trainer gave the device back when its last stage ended
    best = _ship_if_earned(recipe, run, selection, result)
    write_json(run.details_file, {"warm_start": selection.warm_start.details, "best": best.details})
    result["seconds"] = round(time.monotonic() - recipe.began, 1)
    write_run_report(run, result, task.report(run), describe(task).is_from_sample)
    shutil.rmtree(run.shared_by_ranks, ignore_errors=True)
    write_json(run.result_file, result)  # last, since it marks the run as finished


def _ship_if_earned(recipe: Recipe, run: RunFolder, selection: Selection, result: dict[str, Any]) -> Evaluation:
    """Complete `result`, and write `final/` if it is earned. Returns the selected model's dev evaluation."""
    task, new_task = recipe.task, recipe.new_task

    def conclude(scores: Scores) -> Evaluation:
        result.update(conclusions(task, selection, scores.dev), test=scores.test)
        return scores.dev

    if selection.refusal:
        return conclude(Scores.of(task, task.score("dev")))
    if run.final.exists():  # the run was killed between its export and its result
        return conclude(check_export(run.final, task, new_task, result["best"]))
    with atomic_folder(run.final) as partial:
        export(task, partial)
        best = conclude(check_export(partial, task, new_task, result["best"]))
        write_text(partial / "README.md", model_card(result, describe(task), best.notes, partial))
    return best
