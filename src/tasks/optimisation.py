"""A task's optimiser, with its warm-up and schedule."""

import inspect
import logging
import math
from functools import partial
from typing import Any

import torch
from lightning import Trainer
from torch.optim.lr_scheduler import LambdaLR

from ..arguments import parameters_of
from ..defaults import defaults_of
from ..errors import InputError
from .steps import rate_factor

log = logging.getLogger(__name__)

SETTINGS = ("lr", "warmup", "weight_decay", "schedule", "lr_floor", "betas")
DEFAULT_OPTIMIZER = partial(torch.optim.AdamW, eps=defaults_of("optimizer/adamw")["eps"])


def optimiser_defaults(task_defaults: dict[str, Any]) -> dict[str, Any]:
    """Those of a task's defaults that it passes on to `Task`."""
    return {name: value for name, value in task_defaults.items() if name in SETTINGS}


def use_optimizer(task: Any, make: Any) -> None:
    """`make` is an optimiser's class, or a `functools.partial` of one."""
    if not callable(make):
        raise InputError("An optimizer is a class or a functools.partial of one. In YAML, add `_partial_: true`.")
    task.make_optimizer = make = make if isinstance(make, partial) else partial(make)
    parameters = inspect.signature(make.func).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if not takes_any and (unknown := make.keywords.keys() - parameters.keys()):
        raise InputError(f"The optimizer takes no setting optimizer.{min(unknown)}. Check its spelling.")
    for name in make.keywords.keys() & {"lr", "weight_decay", "betas"}:
        log.info("The optimizer's own %s takes the place of task.%s.", name, name)
        setattr(task, name, make.keywords[name])


def optimizer_and_schedule(task: Any) -> dict[str, Any]:
    """As `configure_optimizers` returns them."""
    make, steps = task.make_optimizer or DEFAULT_OPTIMIZER, _planned_steps(task.trainer)
    if task.lr is None:
        raise InputError(f"task.lr is None, and {type(task).__name__} chooses none itself. Give a number.")
    if steps is None and (task.schedule != "constant" or 0 < task.warmup < 1):
        raise InputError(
            "The schedule needs the run's length. Give the Trainer max_epochs or max_steps, or use "
            "schedule='constant' with a warmup in steps."
        )
    offered: dict[str, Any] = {"lr": task.lr, "betas": task.betas, "weight_decay": task.weight_decay}
    if make.func in (torch.optim.Adam, torch.optim.AdamW):
        offered["fused"] = task.trainer.precision != "16-mixed"  # loss scaling must unscale before clipping
    taken = parameters_of(make.func).keys() - make.keywords.keys()
    optimiser = make(task.parameter_groups(), **{name: offered[name] for name in offered.keys() & taken})
    warmup = math.ceil(task.warmup * (steps or 0) if task.warmup < 1 else task.warmup)
    if getattr(task, "warmup_within_epoch", False):
        warmup = min(warmup, task.data.batches_per_epoch)
    scheduler = LambdaLR(optimiser, rate_factor(task.schedule, warmup, steps or 0, task.lr_floor))
    return {"optimizer": optimiser, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}


def _planned_steps(trainer: Trainer) -> int | None:
    """The length of the run, or None if only time or a callback ends it.

    Lightning's `estimated_stepping_batches` would start the loader before a checkpoint's step is restored.
    """
    limits = [trainer.max_steps] if trainer.max_steps != -1 else []
    if trainer.max_epochs not in (None, -1):
        limits.append(trainer.max_epochs * trainer.datamodule.optimiser_steps_per_epoch())  # type: ignore[attr-defined]
    return min(limits, default=None)
