"""A run has to earn its model: score the warm start, fit, select, gate, export."""

import logging
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import seed_everything
from lightning.pytorch.loggers import WandbLogger

from ..errors import RunError, require_number
from ..metrics.bootstrap import bootstrap_interval
from ..reports.model_card import model_card
from ..reports.run_report import write_run_report
from ..storage.atomic import atomic_folder, write_text
from ..storage.manifest import write_json
from ..storage.run_folder import RunFolder
from ..tasks.base import Evaluation, Task
from .build import build_trainer, construct
from .checkpoints import read_checkpoint
from .config import RunConfig
from .selection import Selection, gain, reason_not_to_ship
from .signals import StopSignals

log = logging.getLogger(__name__)

_LIBRARIES = ("nearkin", "torch", "lightning", "transformers", "sentence-transformers", "datasets")
_RELOAD_TOLERANCE = 1e-4


def train(config: RunConfig, run: RunFolder, signals: StopSignals) -> dict[str, Any] | None:
    began, values = time.monotonic(), config.values
    for library in ("lightning", "lightning.pytorch", "lightning.fabric"):
        logging.getLogger(library).setLevel(logging.ERROR)
    require_number("seed", values["seed"], 0, 2**32 - 1, whole=True)
    seed_everything(values["seed"], verbose=False)
    data = construct("data", values["data"], seed=values["seed"])
    data.load()
    selection = Selection(run)
    trainer = build_trainer(values, data, run, selection, signals)
    if trainer.is_global_zero:
        run.require_same_data(data.fingerprints)
    parts = {name: construct(name, values[name]) for name in ("encoder", "loss") if values.get(name)}
    task: Task = construct("task", values["task"], **parts)
    device = trainer.strategy.root_device
    task.trainer = trainer
    task.to(device).prepare(data)

    signals.wait_for_step()
    trainer.validate(task, datamodule=data, verbose=False)
    warm_start = task.latest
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
    if not trainer.is_global_zero:
        return None

    assert warm_start is not None
    result: dict[str, Any] = {
        "format_version": run.manifest()["format_version"],
        "task": config.choices["task"],
        "metric": task.metric,
        "higher_is_better": task.higher_is_better,
        "warm_start": warm_start.figures[task.metric],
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
    best = _gate_and_export(task.to(device), run, warm_start, selection, result, values)
    write_json(run.details_file, {"warm_start": warm_start.details, "best": best.details})
    result["seconds"] = round(time.monotonic() - began, 1)
    write_run_report(run, result, task.report(run))
    write_json(run.result_file, result)  # last, since it marks the run as finished
    return result


def _gate_and_export(
    task: Task, run: RunFolder, warm_start: Evaluation, selection: Selection, result: dict[str, Any], values: dict
) -> Evaluation:
    """Complete `result`, and write `final/` if it is earned. Returns the selected model's dev evaluation."""
    refusal = reason_not_to_ship(task, warm_start.figures, selection.best)

    def conclude(best: Evaluation) -> Evaluation:
        interval = _gain_interval(task, warm_start, best)
        result.update(
            shipped=refusal is None, gain_interval=interval, verdict=_verdict(task, result, refusal, interval)
        )
        result["dev"] = {"warm_start": warm_start.figures, "best": selection.best}
        result["test"] = task.score("test").figures if task.data.has_test else {}
        return best

    if refusal:
        return conclude(task.score("dev"))
    if run.final.exists():  # the run was killed between its export and its result
        return conclude(_reloaded(task, run.final, result["best"]))
    with atomic_folder(run.final) as partial:
        with torch.no_grad():
            task.eval().export(partial)
        best = conclude(_reloaded(task, partial, result["best"]))
        write_text(partial / "README.md", model_card(result, values))
    return best


def _reloaded(task: Task, folder: Path, selected: float) -> Evaluation:
    device = task.device
    task.load_exported(folder)
    evaluation = task.to(device).score("dev")
    if abs(evaluation.figures[task.metric] - selected) > _RELOAD_TOLERANCE * max(abs(selected), 1):
        raise RunError(
            f"The exported model scores {evaluation.figures[task.metric]:.5f}, where the selected one scored "
            f"{selected:.5f}, so it is not shipped. The selected weights are in checkpoints/best.ckpt."
        )
    return evaluation


def _gain_interval(task: Task, warm_start: Evaluation, best: Evaluation) -> list[float] | None:
    """A paired bootstrap: both models are scored on each draw of the same rows."""
    if best.rows is None:
        return None
    before, after = np.asarray(warm_start.rows), np.asarray(best.rows)
    interval = bootstrap_interval(
        lambda drawn: gain(task, task.statistic(before[drawn]), task.statistic(after[drawn])),
        np.arange(len(after)) if best.groups is None else best.groups,
    )
    return interval.tolist() if np.isfinite(interval).all() else None


def _verdict(task: Task, result: dict[str, Any], refusal: str | None, interval: list[float] | None) -> str:
    if refusal:
        return f"Not shipped: {refusal}"
    verdict = f"Shipped: dev {task.metric} improved by {gain(task, result['warm_start'], result['best']):.4f}"
    if interval is None:
        return f"{verdict}."
    if interval[0] <= 0:
        log.warning("The gain's interval includes zero, so it may be chance. A larger dev set would tell.")
    doubt = ", which includes zero" if interval[0] <= 0 else ""
    return f"{verdict} (95% interval {interval[0]:+.4f} to {interval[1]:+.4f}{doubt})."
