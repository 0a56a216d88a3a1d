"""A run has to earn its model: score the warm start, fit, select, gate, export."""

import logging
import shutil
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import torch
from lightning import Trainer, seed_everything
from lightning.pytorch.loggers import WandbLogger

from ..config.compose import RunConfig
from ..datamodules.base import StepDataModule
from ..errors import require_number
from ..reports.model_card import model_card
from ..reports.run_report import write_run_report
from ..storage.atomic import atomic_folder, write_text
from ..storage.manifest import write_json
from ..storage.run_folder import RunFolder
from ..tasks.base import Evaluation, Task
from .build import build_task, build_trainer, construct, wait_for_ranks_to_prepare
from .checkpoints import read_checkpoint
from .export import Scores, check_export, export
from .gate import Gate
from .schedule import plan_schedule
from .selection import Selection
from .signals import StopSignals
from .verdict import conclusions

log = logging.getLogger(__name__)

_LIBRARIES = ("nearkin", "torch", "lightning", "transformers", "sentence-transformers", "datasets")


def train(config: RunConfig, run: RunFolder, signals: StopSignals) -> dict[str, Any] | None:
    began, values = time.monotonic(), config.values
    for library in ("lightning", "lightning.pytorch", "lightning.fabric"):
        logging.getLogger(library).setLevel(logging.ERROR)
    require_number("seed", values["seed"], 0, 2**32 - 1, whole=True)
    seed_everything(values["seed"], verbose=False)
    data = construct("data", values["data"], seed=values["seed"])
    data.load()
    schedule = plan_schedule(values["trainer"], data.batches_per_epoch)
    data.shared_folder, data.overfit_batches = run.shared_by_ranks, schedule.overfit_batches
    gate = Gate(values["gate"]["require"], values["gate"]["significance"], schedule.validations, schedule.debug_setting)
    selection = Selection(run, gate)
    trainer = build_trainer(values, data, schedule, run, selection, signals)
    if trainer.is_global_zero:
        run.require_same_data(data.fingerprints)
    task = build_task(values, trainer)
    task.prepare(data)
    wait_for_ranks_to_prepare(trainer, time.monotonic() - began)

    signals.wait_for_step()
    _fit(trainer, task, data, run, selection)
    if not trainer.is_global_zero:
        return None

    result: dict[str, Any] = {
        "format_version": run.manifest()["format_version"],
        "task": config.choices["task"],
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
    task.latest = Evaluation(selection.best)
    task.to(trainer.strategy.root_device)
    best = _ship_if_earned(task, lambda: build_task(values, trainer), run, selection, result, values)
    write_json(run.details_file, {"warm_start": selection.warm_start.details, "best": best.details})
    result["seconds"] = round(time.monotonic() - began, 1)
    write_run_report(run, result, task.report(run))
    shutil.rmtree(run.shared_by_ranks, ignore_errors=True)
    write_json(run.result_file, result)  # last, since it marks the run as finished
    return result


def _fit(trainer: Trainer, task: Task, data: StepDataModule, run: RunFolder, selection: Selection) -> None:
    """Score the warm start, then train from it or from the last checkpoint, and score the last step."""
    trainer.validate(task, datamodule=data, verbose=False)
    checkpoint = run.last_checkpoint if run.last_checkpoint.exists() else None
    if checkpoint:
        log.info("Resuming from step %d of %d.", read_checkpoint(checkpoint)["global_step"], trainer.max_steps)
    threads = torch.get_num_threads()
    try:
        trainer.fit(task.train(), datamodule=data, ckpt_path=checkpoint, weights_only=True)
    finally:  # a task may fit on fewer threads, which a sweep's next job must not inherit
        torch.set_num_threads(threads)
    if selection.latest_step != trainer.global_step:
        trainer.validate(task, datamodule=data, verbose=False)
    for logger in trainer.loggers:
        if isinstance(logger, WandbLogger):  # or a sweep's next job would log into this one
            logger.experiment.finish()
    if torch.distributed.is_initialized():
        trainer.strategy.barrier()
        torch.distributed.destroy_process_group()


def _ship_if_earned(
    task: Task,
    new_task: Callable[[], Task],
    run: RunFolder,
    selection: Selection,
    result: dict[str, Any],
    values: dict[str, Any],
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
        write_text(partial / "README.md", model_card(result, values))
    return best
