"""A run's length and when it is validated, from Lightning's trainer settings.

The gate must know beforehand how many checkpoints a run chooses among, and a run may last a fraction of an epoch. So
these settings are turned into steps here, and Lightning is given the steps.
"""

import math
from dataclasses import dataclass
from typing import Any

from pydantic import StrictBool

from ..bounds import Count, Natural, NonNegative, Positive, require
from ..errors import InputError

_VALIDATIONS = 5
_MOST_STEPS_BETWEEN_VALIDATIONS = 1000
_BOUNDS = {
    "accumulate_grad_batches": Count,
    "check_val_every_n_epoch": Count | None,
    "val_check_interval": Positive | None,
    "fast_dev_run": Natural | StrictBool | None,
    "overfit_batches": NonNegative | None,
    "limit_train_batches": Positive | None,
    "limit_val_batches": NonNegative | None,
}
# Applied here, so Lightning must not apply them again.
OWN_SETTINGS = "fast_dev_run overfit_batches limit_train_batches limit_val_batches check_val_every_n_epoch".split()


@dataclass(frozen=True)
class Schedule:
    """Lengths are in optimiser steps."""

    steps: int
    steps_per_epoch: float
    validate_every: int
    overfit_batches: int  # 0 unless the run repeats its first so many batches
    batches_in_debug_epoch: int  # 0 unless a setting cuts the epoch short
    debug_setting: str | None  # the one that makes this a debug run, which never ships

    @property
    def validations(self) -> int:
        return math.ceil(self.steps / self.validate_every)


def plan_schedule(settings: dict[str, Any], batches_per_epoch: int) -> Schedule:
    for name, bound in _BOUNDS.items():
        require(f"trainer.{name}", settings.get(name), bound)
    accumulate, debug = settings["accumulate_grad_batches"], _debug_settings(settings)
    overfit = _batches("overfit_batches", debug, batches_per_epoch)
    cut_to = overfit or _batches("limit_train_batches", debug, batches_per_epoch)
    epoch = (cut_to or batches_per_epoch) / accumulate
    steps = _steps(settings, epoch)
    if "fast_dev_run" in debug:
        steps = int(debug["fast_dev_run"])
    only_at_the_end = "fast_dev_run" in debug or debug.get("limit_val_batches") == 0
    validate_every = steps if only_at_the_end else min(_validate_every(settings, steps, epoch), steps)
    return Schedule(steps, epoch, validate_every, overfit, cut_to, next(iter(debug), None))


def _debug_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Those that are in use. As in Lightning, 1.0 means all batches, and 1 means one."""
    debug = {name: settings[name] for name in ("fast_dev_run", "overfit_batches") if settings.get(name)}
    limit = settings.get("limit_train_batches")
    if limit is not None and not (isinstance(limit, float) and limit == 1):
        debug["limit_train_batches"] = limit
    # The dev set is one batch, so any whole number of batches is all of it.
    if (limit := settings.get("limit_val_batches")) is not None and limit < 1:
        debug["limit_val_batches"] = limit
    return debug


def _batches(name: str, debug: dict[str, Any], batches_per_epoch: int) -> int:
    """A whole number counts batches, and a fraction is a share of an epoch. 0 if the setting is not in use."""
    if name not in debug:
        return 0
    limit = debug[name]
    is_share = isinstance(limit, float) and limit <= 1
    return min(math.ceil(limit * batches_per_epoch if is_share else limit), batches_per_epoch)


def _steps(settings: dict[str, Any], epoch: float) -> int:
    if settings["max_steps"] not in (None, -1):
        return require("trainer.max_steps", settings["max_steps"], Count)
    return math.ceil(require("trainer.max_epochs", settings["max_epochs"], Positive) * epoch)


def _validate_every(settings: dict[str, Any], steps: int, epoch: float) -> int:
    """As in Lightning, a whole `val_check_interval` counts batches, and a fraction is a share of an epoch."""
    interval, epochs = settings["val_check_interval"], settings.get("check_val_every_n_epoch")
    if epochs is not None:
        if interval is None:
            return math.ceil(epochs * epoch)
        if epochs > 1:
            raise InputError(
                "trainer.check_val_every_n_epoch and trainer.val_check_interval are both set. "
                "Leave out the first, or set the second to null."
            )
    if interval is None:
        return min(math.ceil(steps / _VALIDATIONS), _MOST_STEPS_BETWEEN_VALIDATIONS)
    is_share = isinstance(interval, float) and interval <= 1
    return math.ceil(interval * epoch if is_share else interval / settings["accumulate_grad_batches"])
