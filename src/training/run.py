"""A run has to earn its model: score the warm start, fit, select, gate, export."""

import logging
import math
import shutil
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import torch
from lightning import Trainer
from lightning.fabric.utilities.warnings import PossibleUserWarning
from lightning.pytorch.loggers import TensorBoardLogger, WandbLogger

from ..datamodules.base import StepDataModule
from ..reports.model_card import model_card
from ..reports.run_report import write_run_report
from ..storage.atomic import atomic_folder, write_text
from ..storage.manifest import write_json
from ..storage.run_folder import RunFolder
from ..storage.weights import read_checkpoint
from ..tasks.base import Task
from ..tasks.evaluation import Evaluation
from .callbacks.selection import Selection
from .description import describe
from .export import Scores, check_export, export, require_exportable
from .extending import take_over
from .gate import Gate
from .schedule import plan_schedule
from .signals import StopSignals
from .trainer import as_list, build_trainer, require_trainer_settings
from .verdict import conclusions

log = logging.getLogger(__name__)

_LIBRARIES = ("nearkin", "torch", "lightning", "transformers", "sentence-transformers", "datasets")


@dataclass
class Recipe:
    """What a gated run trains, whether a config or a Python caller put it together.

    Attributes:
        new_task: Makes a task like `task` that has seen nothing of the training, to check the export with.
        trainer: The Trainer's keywords, with at least those of `conf/trainer/default.yaml`.
        values: The plain settings, with at least `seed`, `gate` and `checkpoint`.
        began: When the work began, by `time.monotonic`.
    """

    name: str
    task: Task
    data: StepDataModule
    new_task: Callable[[], Task]
    trainer: dict[str, Any]
    values: dict[str, Any]
    began: float


def run_gated(recipe: Recipe, run: RunFolder, signals: StopSignals) -> dict[str, Any] | None:
    """The content of `result.json`, or None in a process that only helps."""
    task, data, settings = recipe.task, recipe.data, recipe.trainer
    require_trainer_settings(settings)
    require_exportable(task)
    data.load_once()
    for member in data.members():
        member.require_rows_of_its_own()
    task.configure_each_set(data)
    schedule = plan_schedule(settings, data.batches_per_epoch)
    take_over(run, schedule.steps)
    selection = next((each for each in as_list(settings.get("callbacks")) if isinstance(each, Selection)), Selection())
    gate = recipe.values["gate"]
    selection.begin_run(run, Gate(gate["require"], gate["significance"], schedule.validations, schedule.debug_setting))
    with lightning_quiet():
        loading_seconds = time.monotonic() - recipe.began
        trainer = build_trainer(
            settings, recipe.values["checkpoint"], schedule, run, selection, signals, loading_seconds
        )
        data.require_shareable(trainer.world_size)
        if trainer.is_global_zero:
            run.require_same_data(data.fingerprints)
        task.fit_follows, data.shared_folder = True, run.shared_by_ranks
        task.note_frozen_weights()
        data.overfit_batches, data.batches_in_debug_epoch = schedule.overfit_batches, schedule.batches_in_debug_epoch
        try:
            _log_settings(trainer, recipe)
            _fit(trainer, task, data, run, selection)
        finally:  # the caller may go on to use both
            task.fit_follows, data.shared_folder = False, None
            data.overfit_batches = data.batches_in_debug_epoch = 0
    if signals.owns_process and torch.distributed.is_initialized():  # a caller's next run needs the same group
        torch.distributed.destroy_process_group()
    return _conclude(recipe, trainer, run, selection) if trainer.is_global_zero else None


@contextmanager
def lightning_quiet() -> Iterator[None]:
    """Lightning would announce its hardware and its tips at each of a run's stages."""
    loggers = [logging.getLogger(name) for name in ("lightning", "lightning.pytorch", "lightning.fabric")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            # Its advice on loaders and logging intervals is about choices that the run has made on purpose.
            warnings.simplefilter("ignore", PossibleUserWarning)
            warnings.filterwarnings("ignore", category=FutureWarning, module=r"lightning\.")  # on its own use of torch
            warnings.filterwarnings("ignore", "You have overridden `on_after_batch_transfer`")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _conclude(recipe: Recipe, trainer: Trainer, run: RunFolder, selection: Selection) -> dict[str, Any]:
    """Give the task its selected weights, ship them if they are earned, and write the report and the result."""
    task, data, values = recipe.task, recipe.data, recipe.values
    result: dict[str, Any] = {
        "format_version": run.manifest()["format_version"],
        "task": recipe.name,
        "metric": task.metric,
        "higher_is_better": task.higher_is_better,
        "warm_start": selection.warm_start.figures[task.metric],
        "best": selection.best[task.metric],
        "best_step": selection.best_step,
        "steps": trainer.global_step,
        "seed": values["seed"],
        "precision": trainer.precision,
        "usage": task.usage,
        "data": {"fingerprints": data.fingerprints, "counts": data.counts},
        "versions": {library: version(library) for library in _LIBRARIES},
    }
    task.load_state_dict(read_checkpoint(run.best_checkpoint)["state_dict"], strict=False)
    task.latest, task.weights_have_moved = Evaluation(selection.best), True
    trainer.strategy.connect(task.eval())
    trainer.strategy.model_to_device()  # the trainer gave the device back when its last stage ended
    best = _ship_if_earned(task, recipe.new_task, run, selection, result)
    write_json(run.details_file, {"warm_start": selection.warm_start.details, "best": best.details})
    result["seconds"] = round(time.monotonic() - recipe.began, 1)
    write_run_report(run, result, task.report(run), describe(task).is_from_sample)
    shutil.rmtree(run.shared_by_ranks, ignore_errors=True)
    write_json(run.result_file, result)  # last, since it marks the run as finished
    return result


def _log_settings(trainer: Trainer, recipe: Recipe) -> None:
    for logger in trainer.loggers:
        if isinstance(logger, TensorBoardLogger):  # its page of settings lists only runs that name a metric
            logger.log_hyperparams(recipe.values, {f"dev/{recipe.task.metric}": math.nan}, step=0)
        else:
            logger.log_hyperparams(recipe.values)


def _fit(trainer: Trainer, task: Task, data: StepDataModule, run: RunFolder, selection: Selection) -> None:
    """Score the warm start, then train from it or from the last checkpoint, and score the last step."""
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


def _ship_if_earned(
    task: Task,
    new_task: Callable[[], Task],
    run: RunFolder,
    selection: Selection,
    result: dict[str, Any],
) -> Evaluation:
    """Complete `result`, and write `final/` if it is earned. Returns the selected model's dev evaluation."""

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
