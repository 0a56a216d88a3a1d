"""What every training step needs around it: its own seed, its log, and a watch for NaN."""

from typing import Any

import numpy as np
import torch
from lightning import Callback, Trainer
from torch import Tensor, nn

from ..errors import RunError

_REMEDY = "Lower task.lr, or try trainer.precision=32-true."


def require_finite_weights(task: nn.Module, step: int) -> None:
    if not all(parameter.isfinite().all() for parameter in task.parameters() if parameter.requires_grad):
        raise RunError(f"The weights hold NaN at step {step}. {_REMEDY}")


class StepKeeper(Callback):
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self._finite: Tensor | bool = True

    def on_train_batch_start(self, trainer: Trainer, task: Any, batch: Any, index: int) -> None:
        # Checkpoints hold no random state, so dropout must depend on the step alone.
        seed = int(np.random.SeedSequence([self.seed, index, trainer.global_rank]).generate_state(1)[0])
        if task.device.type == "cpu":
            torch.default_generator.manual_seed(seed)
        else:
            torch.manual_seed(seed)
        task.log("lr", trainer.optimizers[0].param_groups[0]["lr"])

    def on_train_batch_end(self, trainer: Any, task: Any, outputs: Any, batch: Any, index: int) -> None:
        loss = outputs["loss"] * trainer.accumulate_grad_batches
        task.log_dict({"loss": loss, "step": float(trainer.global_step)})
        # Reading the flag waits for the device, so that is done only when logging does so anyway.
        self._finite = self._finite & loss.isfinite()
        if task.device.type == "cpu" or trainer.global_step % trainer.log_every_n_steps == 0:
            self._require_finite_loss(trainer)

    def on_validation_start(self, trainer: Trainer, task: Any) -> None:
        self._require_finite_loss(trainer)
        require_finite_weights(task, trainer.global_step)

    def _require_finite_loss(self, trainer: Trainer) -> None:
        if not self._finite:
            raise RunError(f"The loss became NaN or infinite by step {trainer.global_step}. {_REMEDY}")
