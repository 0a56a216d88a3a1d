"""From config values to objects, with a wrong setting reported as bad input."""

import inspect
import math
import os
import re
from datetime import timedelta
from typing import Any

import torch
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from lightning import Callback, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment
from lightning.pytorch.strategies import DDPStrategy

from ..datamodules.base import StepDataModule
from ..encoders.hardware import PRECISIONS, choose_device, has_native_bf16
from ..errors import InputError, require_choice, require_number
from ..storage.run_folder import RunFolder
from ..tasks.base import Task
from ..tasks.steps import StepKeeper
from .checkpoints import AtomicCheckpointIO, ResumePoints
from .metrics_log import MetricsLog
from .progress import StepProgress
from .schedule import OWN_SETTINGS, Schedule
from .signals import StopSignals

# The other ranks prepare their data later than the first, and on a busier machine.
_PATIENCE_PER_SECOND_OF_PREPARING = 4


def construct(group: str, values: dict[str, Any], **given: Any) -> Any:
    """The object that a config group describes. With `_partial_`, its constructor."""
    if "_target_" not in values:
        raise InputError(f"The {group} config names no class. Add _target_ to it.")
    try:
        make = instantiate(values, _partial_=True, _convert_="all")
    except InstantiationException as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise InputError(
            f"The {group} class {values['_target_']} cannot be loaded ({error.__cause__ or error}). "
            "Your own module must lie in the --config-dir folder."
        ) from error
    try:
        return make if values.get("_partial_") else make(**given)
    except TypeError as error:
        if "unexpected keyword argument" not in str(error) and "required positional" not in str(error):
            raise
        raise InputError(
            f"The {group} settings do not fit: {error}. Check the {group}= choice and its keys."
        ) from error


def build_trainer(
    values: dict[str, Any],
    data: StepDataModule,
    schedule: Schedule,
    run: RunFolder,
    selection: Callback,
    signals: StopSignals,
) -> Trainer:
    settings = instantiate(values["trainer"], _convert_="all")
    if unknown := settings.keys() - inspect.signature(Trainer).parameters.keys():
        raise InputError(f"Lightning's Trainer has no setting trainer.{min(unknown)}. Check its spelling.")
    if not isinstance(limit := settings["max_time"], dict | None) and not re.fullmatch(r"\d+(:\d\d){3}", str(limit)):
        raise InputError(f"trainer.max_time is {limit!r}. Write it as DD:HH:MM:SS, such as 00:00:20:00 for 20 minutes.")
    for name in OWN_SETTINGS:
        settings.pop(name, None)
    keep_every = _keep_every(values["checkpoint"], schedule.steps_per_epoch)
    callbacks = [
        StepKeeper(values["seed"]),
        selection,
        ResumePoints(run, signals, keep_every, schedule.validate_every),
        *([StepProgress()] if settings["enable_progress_bar"] else []),
        *_as_list(settings.get("callbacks")),
    ]
    settings |= _hardware(settings) | {
        "max_steps": schedule.steps,
        "max_epochs": 1,
        "val_check_interval": schedule.validate_every * settings["accumulate_grad_batches"],
        "log_every_n_steps": settings["log_every_n_steps"] or min(max(schedule.steps // 100, 1), 50),
        "callbacks": callbacks,
        "logger": [MetricsLog(run), *_extra_loggers(values["logger"], run)],
        "plugins": [AtomicCheckpointIO(), *(_as_list(settings.get("plugins")) or _cluster())],
        "default_root_dir": run.path,
    }
    fixed = {"num_sanity_val_steps": 0, "use_distributed_sampler": False, "inference_mode": False}
    try:
        trainer = Trainer(**{"enable_model_summary": False} | settings | fixed)
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise InputError(f"A trainer setting is wrong: {error}") from error
    if data.batch_size % trainer.world_size:
        raise InputError(
            f"data.batch_size is {data.batch_size} over all devices, which {trainer.world_size} devices cannot share "
            "equally. Give a multiple of their number."
        )
    return trainer


def build_task(values: dict[str, Any], trainer: Trainer) -> Task:
    """A new task on the trainer's device, not yet prepared."""
    parts = {name: construct(name, values[name]) for name in ("encoder", "loss") if values.get(name)}
    task: Task = construct("task", values["task"], **parts)
    task.trainer = trainer
    return task.to(trainer.strategy.root_device)


def wait_for_ranks_to_prepare(trainer: Trainer, own_seconds: float) -> None:
    """Lightning starts the other ranks only now, and gives them 30 minutes however long the data takes."""
    strategy = trainer.strategy
    # The strategy must exist before the data is prepared, and has no public way to change its time-out.
    if isinstance(strategy, DDPStrategy) and strategy._timeout is not None:
        strategy._timeout += timedelta(seconds=_PATIENCE_PER_SECOND_OF_PREPARING * own_seconds)


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _keep_every(settings: dict[str, Any], epoch: float) -> list[int]:
    periods = []
    for name, steps in (("every_n_steps", 1), ("every_n_epochs", epoch)):
        if settings[name] is not None:
            require_number(f"checkpoint.{name}", settings[name], 1, whole=True)
            periods.append(math.ceil(settings[name] * steps))
    return periods


def _hardware(settings: dict[str, Any]) -> dict[str, Any]:
    require_choice("trainer.precision", str(settings["precision"]), PRECISIONS)
    strategy = settings["strategy"]
    if isinstance(strategy, str):
        # Spawned processes would each restart the run at every stage.
        require_choice("trainer.strategy", strategy, ("auto", "ddp", "ddp_find_unused_parameters_true"))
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


def _extra_loggers(values: dict[str, Any] | None, run: RunFolder) -> list[Any]:
    if not values:
        return []
    try:
        return [construct("logger", values, save_dir=str(run.path))]
    except ModuleNotFoundError as error:
        extra = "wandb" if "wandb" in values["_target_"].lower() else "tensorboard"
        raise InputError(f"This logger is not installed. Run: pip install {extra}") from error
