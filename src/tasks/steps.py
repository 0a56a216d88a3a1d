"""What every training step needs around it: its rate, its own seed, its log, and a watch for NaN."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from lightning import Callback, Trainer
from torch import Tensor, nn

from ..errors import RunError
from .scoring import refit_if_weights_moved

_REMEDY = "Lower task.lr, or try trainer.precision=32-true."


def require_finite_weights(task: nn.Module, step: int) -> None:
    if not all(parameter.isfinite().all() for parameter in task.parameters() if parameter.requires_grad):
        raise RunError(f"The weights hold NaN at step {step}. {_REMEDY}")


def rate_factor(schedule: str, warmup: int, steps: int, floor: float) -> Callable[[int], float]:
    """A step's share of the full rate. Unlike in transformers, the first step already learns."""

    def factor(step: int) -> float:
        if step < warmup:
            return (step + 1) / warmup
        done = (step - warmup) / max(steps - warmup, 1)
        shapes = {"cosine": (1 + math.cos(math.pi * done)) / 2, "linear": 1 - done, "constant": 1.0}
        return max(shapes[schedule], floor)

    return factor


class StepKeeper(Callback):
    """Every task adds this callback to its trainer."""

    _finite: Tensor | bool = True
    _threads: int | None = None

    def setup(self, trainer: Trainer, task: Any, stage: str) -> None:
        task.get_ready(stage)  # also for a subclass whose own `setup` does not call that of `Task`

    def on_fit_start(self, trainer: Trainer, task: Any) -> None:
        self._finite, self._threads = True, torch.get_num_threads()
        task.checkpoints.note_frozen_weights(task)
        if not task.training:  # as a gated run leaves it. Lightning would train without dropout.
            task.train()

    def on_train_batch_start(self, trainer: Trainer, task: Any, batch: Any, index: int) -> None:
        # Checkpoints hold no random state, so dropout must depend on the batch's number in the run alone.
        accumulate = trainer.accumulate_grad_batches
        number = trainer.global_step * accumulate + index % accumulate
        entropy = [task.datamodule.seed, number, trainer.global_rank]
        seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        if task.device.type == "cpu":
            torch.default_generator.manual_seed(seed)
        else:
            torch.manual_seed(seed)
        task.weights_have_moved = True
        # Lightning would copy a plain number to the device, and wait for that.
        task.log("lr", torch.tensor(float(trainer.optimizers[0].param_groups[0]["lr"])))

    def on_train_batch_end(self, trainer: Any, task: Any, outputs: Any, batch: Any, index: int) -> None:
        loss = outputs["loss"] * trainer.accumulate_grad_batches
        task.log_dict({"loss": loss, "step": torch.tensor(float(trainer.global_step))})
        # Reading the flag waits for the device, so that is done only when logging does so anyway.
        self._finite = self._finite & loss.isfinite()
        if task.device.type == "cpu" or trainer.global_step % trainer.log_every_n_steps == 0:
            self._require_finite_loss(trainer)

    def on_validation_start(self, trainer: Trainer, task: Any) -> None:
        self._require_finite_loss(trainer)
        require_finite_weights(task, trainer.global_step)

    def on_train_end(self, trainer: Trainer, task: Any) -> None:
        self._give_back_threads()
        if trainer.is_global_zero:
            refit_if_weights_moved(task)

    def on_fit_end(self, trainer: Trainer, task: Any) -> None:
        self._give_back_threads()

    def on_exception(self, trainer: Trainer, task: Any, exception: BaseException) -> None:
        self._give_back_threads()

    def _give_back_threads(self) -> None:
        # A task may fit on fewer threads, which the caller must not inherit.
        if self._threads is not None:
            torch.set_num_threads(self._threads)

    def _require_finite_loss(self, trainer: Trainer) -> None:
        if not self._finite:
            raise RunError(f"The loss became NaN or infinite by step {trainer.global_step}. {_REMEDY}")
