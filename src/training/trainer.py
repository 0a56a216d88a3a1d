"""The Trainer of a gated run. What the caller sets is used, added to or refused, and never replaced in silence."""

import inspect
import logging
import math
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
from lightning import Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.fabric.utilities.warnings import PossibleUserWarning
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment
from lightning.pytorch.strategies import DDPStrategy
from torch.distributed.constants import default_pg_timeout

from ..bounds import Count, one_of, require
from ..encoders.hardware import PRECISIONS, choose_device, has_native_bf16
from ..errors import InputError
from ..storage.run_folder import RunFolder
from ..tasks.steps import StepKeeper
from .callbacks import ExtendedSchedule, Selection, StepProgress
from .journal import AtomicCheckpointIO, MetricsLog, ResumePoints
from .schedule import OWN_SETTINGS, Schedule
from .signals import StopSignals

log = logging.getLogger(__name__)

# The other ranks load their data later than the first, and on a busier machine.
_PATIENCE_PER_SECOND_OF_LOADING = 4
# The warm start is a fuller sanity check. A task's own hooks may keep a tensor, and later train with it.
# The loggers get the whole record, of which the task's `hparams` are a part.
_UNLESS_GIVEN: dict[str, Any] = dict.fromkeys(
    ("enable_model_summary", "inference_mode", "enable_autolog_hparams"), False
) | {"num_sanity_val_steps": 0}


def require_trainer_settings(settings: dict[str, Any]) -> None:
    if unknown := settings.keys() - inspect.signature(Trainer).parameters.keys():
        raise InputError(f"Lightning's Trainer has no setting trainer.{min(unknown)}. Check its spelling.")
    limit = settings["max_time"]
    if not isinstance(limit, dict | timedelta | None) and not re.fullmatch(r"\d+(:\d\d){3}", str(limit)):
        raise InputError(f"trainer.max_time is {limit!r}. Write it as DD:HH:MM:SS, such as 00:00:20:00 for 20 minutes.")
    if settings.get("enable_checkpointing") is False:
        raise InputError("A gated run selects among checkpoints, so trainer.enable_checkpointing cannot be false.")
    if settings.get("logger") is False:
        log.warning("trainer.logger is false, but metrics.csv is still written, since the report is drawn from it.")
    if settings.get("limit_test_batches") is not None:
        log.warning("trainer.limit_test_batches has no effect, since the test set is scored whole.")


def build_trainer(
    settings: dict[str, Any],
    checkpoint: dict[str, Any],
    schedule: Schedule,
    run: RunFolder,
    selection: Selection,
    signals: StopSignals,
    loading_seconds: float,
) -> Trainer:
    """`checkpoint` is the config section of that name."""
    given = [each for each in listed(settings.get("callbacks")) if each is not selection]
    needs_bar = settings["enable_progress_bar"] and not any(isinstance(each, ProgressBar) for each in given)
    resume_points = ResumePoints(
        run, signals, _keep_every(checkpoint, schedule.steps_per_epoch), schedule.validate_every
    )
    own: dict[str, Any] = {
        "max_steps": schedule.steps,
        "max_epochs": math.ceil(schedule.steps / math.ceil(schedule.steps_per_epoch)),
        "val_check_interval": schedule.validate_every * settings["accumulate_grad_batches"],
        "check_val_every_n_epoch": None,  # so that the interval runs on from one epoch into the next
        "log_every_n_steps": settings["log_every_n_steps"] or min(max(schedule.steps // 100, 1), 50),
        # Lightning moves checkpoint callbacks to the end. The resume point is last, so that it holds the others' state.
        "callbacks": [
            StepKeeper(),
            ExtendedSchedule(run),
            selection,
            *given,
            resume_points,
            *([StepProgress()] if needs_bar else []),
        ],
        "logger": [MetricsLog(run), *(each for each in listed(settings.get("logger")) if isinstance(each, Logger))],
        "plugins": [AtomicCheckpointIO(), *(listed(settings.get("plugins")) or _cluster())],
        "strategy": _strategy(settings["strategy"], settings["devices"], loading_seconds),
    }
    passed_on = {name: value for name, value in settings.items() if name not in OWN_SETTINGS}
    passed_on.setdefault("default_root_dir", run.path)
    try:
        return Trainer(**_UNLESS_GIVEN | passed_on | _hardware(settings) | own)
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise InputError(f"A trainer setting is wrong: {error}") from error


def _strategy(strategy: Any, devices: Any, loading_seconds: float) -> Any:
    """The other ranks start only once the first has loaded the data, and must load it too before they can join."""
    if strategy == "auto" and isinstance(devices, int) and devices > 1:
        strategy = "ddp"
    if strategy not in ("ddp", "ddp_find_unused_parameters_true"):
        return strategy
    timeout = default_pg_timeout + timedelta(seconds=_PATIENCE_PER_SECOND_OF_LOADING * loading_seconds)
    return DDPStrategy(timeout=timeout, find_unused_parameters=strategy != "ddp")


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _keep_every(settings: dict[str, Any], epoch: float) -> list[int]:
    require("checkpoint.keep", settings["keep"], one_of(("all", "best")))
    periods = []
    for name, steps in (("every_n_steps", 1), ("every_n_epochs", epoch)):
        if settings[name] is not None:
            require(f"checkpoint.{name}", settings[name], Count)
            periods.append(math.ceil(settings[name] * steps))
    return periods


def _hardware(settings: dict[str, Any]) -> dict[str, Any]:
    require("trainer.precision", str(settings["precision"]), one_of(PRECISIONS))
    strategy = settings["strategy"]
    if isinstance(strategy, str):
        # Spawned processes would each restart the run at every stage.
        require("trainer.strategy", strategy, one_of(("auto", "ddp", "ddp_find_unused_parameters_true")))
    device = choose_device().type if settings["accelerator"] in ("auto", "gpu") else settings["accelerator"]
    chosen = {}
    if settings["precision"] == "auto":
        chosen["precision"] = "bf16-mixed" if has_native_bf16(device) else "32-true"
    devices: Any = (
        2 if device == "cpu" and strategy != "auto" and settings["devices"] == "auto" else settings["devices"]
    )
    if device == "cpu" and isinstance(devices, int) and devices > 1 and "OMP_NUM_THREADS" not in os.environ:
        os.environ["OMP_NUM_THREADS"] = str(max(torch.get_num_threads() // devices, 1))
        torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
    return chosen | {"devices": devices}


def _cluster() -> list[Any]:
    # Requeueing is the launcher's job. A one-task SLURM job starts its own processes, as on any machine.
    if not SLURMEnvironment.detect():
        return []
    return [SLURMEnvironment(auto_requeue=False) if int(os.environ["SLURM_NTASKS"]) > 1 else LightningEnvironment()]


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
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
