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
    """Every task adds this callback to its trainer. `seed` defaults to the datamodule's."""

    def __init__(self, seed: int | None = None) -> None:
        self.seed = seed
        self._finite: Tensor | bool = True
        self._threads: int | None = None
        self._teachers_hook: Any = None

    def setup(self, trainer: Trainer, task: Any, stage: str) -> None:
        task.prepare_for(stage)  # also for a subclass whose own `setup` does not call that of `Task`

    def on_fit_start(self, trainer: Trainer, task: Any) -> None:
        self._finite, self._threads = True, torch.get_num_threads()
        task.note_frozen_weights()
        if not task.training:  # as a gated run leaves it. Lightning would train without dropout.
            task.train()
        if task.distilled_teacher is not None and task.encoder is not None:
            self._teachers_hook = task.distilled_teacher.listen_to(task.encoder, task.gather)

    def on_train_batch_start(self, trainer: Trainer, task: Any, batch: Any, index: int) -> None:
        # Checkpoints hold no random state, so dropout must depend on the batch's number in the run alone.
        accumulate = trainer.accumulate_grad_batches
        number = trainer.global_step * accumulate + index % accumulate
        entropy = [task.whole_data.seed if self.seed is None else self.seed, number, trainer.global_rank]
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
        if task.distilled_teacher is not None:
            task.distilled_teacher.require_used()
        # Reading the flag waits for the device, so that is done only when logging does so anyway.
        self._finite = self._finite & loss.isfinite()
        if task.device.type == "cpu" or trainer.global_step % trainer.log_every_n_steps == 0:
            self._require_finite_loss(trainer)

    def on_validation_start(self, trainer: Trainer, task: Any) -> None:
        self._require_finite_loss(trainer)
        require_finite_weights(task, trainer.global_step)

    def on_train_end(self, trainer: Trainer, task: Any) -> None:
        self._clean_up()
        if trainer.is_global_zero:
            task.refit_if_weights_moved()

    def on_fit_end(self, trainer: Trainer, task: Any) -> None:
        self._clean_up()

    def on_exception(self, trainer: Trainer, task: Any, exception: BaseException) -> None:
        self._clean_up()

    def _clean_up(self) -> None:
        if self._teachers_hook is not None:
            self._teachers_hook.remove()
        # A task may fit on fewer threads, which the caller must not inherit.
        if self._threads is not None:
            torch.set_num_threads(self._threads)

    def _require_finite_loss(self, trainer: Trainer) -> None:
        if not self._finite:
            raise RunError(f"The loss became NaN or infinite by step {trainer.global_step}. {_REMEDY}")
