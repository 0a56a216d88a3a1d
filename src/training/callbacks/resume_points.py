"""When the checkpoints for resuming are written."""

import time
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint

from ...storage.run_folder import RunFolder
from ...tasks.steps import require_finite_weights
from ..signals import Interrupted, StopSignals

_SECONDS_BETWEEN_SAVES = 600


def _write_metrics(trainer: Any) -> None:
    """Bring metrics.csv as far as the checkpoint. Lightning would log this step only after the save."""
    if trainer.training and trainer.global_step % trainer.log_every_n_steps == 0:
        row = {name: float(value) for name, value in trainer.logged_metrics.items() if name != "step"}
        trainer.loggers[0].log_metrics(row, trainer.global_step)
    trainer.loggers[0].finalize("running")


class ResumePoints(Checkpoint):
    """Writes `last.ckpt` after each validation, every ten minutes and on a signal, and keeps the periodic ones."""

    def __init__(self, run: RunFolder, signals: StopSignals, keep_every: list[int], validate_every: int) -> None:
        self.run, self.signals, self.keep_every, self.validate_every = run, signals, keep_every, validate_every
        self._saved_at = time.monotonic()
        self._group: Any = None
        self._due_at_epoch_end: bool | None = None  # None unless a step has left its save to that hook

    def on_validation_start(self, trainer: Trainer, task: Any) -> None:
        self.signals.install()  # Lightning puts its own handler in at the start of each stage
        self.signals.wait_for_step()

    def on_train_start(self, trainer: Trainer, task: Any) -> None:
        self.signals.install()
        if trainer.world_size > 1:
            # On the CPU, so that agreeing at each step never waits for the device.
            self._group = torch.distributed.new_group(backend="gloo")
        if number := self._agree()[0]:
            if not self.run.last_checkpoint.exists():
                trainer.save_checkpoint(self.run.last_checkpoint)
            raise Interrupted(number)

    def on_train_batch_end(self, trainer: Trainer, task: Any, outputs: Any, batch: Any, index: int) -> None:
        # A run that resumed just before a validation would skip it, so such a step is saved after it.
        if (index + 1) % trainer.accumulate_grad_batches == 0 and trainer.global_step % self.validate_every:
            self._after_step(trainer, task, trainer.global_step == trainer.max_steps)

    def on_validation_end(self, trainer: Trainer, task: Any) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._after_step(trainer, task, True)

    def on_train_epoch_end(self, trainer: Trainer, task: Any) -> None:
        due, self._due_at_epoch_end = self._due_at_epoch_end, None
        if due is not None:
            self._save_if_due(trainer, task, due)

    def on_exception(self, trainer: Trainer, task: Any, exception: BaseException) -> None:
        """A hook may raise KeyboardInterrupt itself. The signal never does, since it is held until a step's end."""
        owes_validation = trainer.global_step % self.validate_every == 0
        if isinstance(exception, KeyboardInterrupt) and trainer.world_size == 1 and not owes_validation:
            self._save(trainer, task, kept=False)

    def _after_step(self, trainer: Trainer, task: Any, due: bool) -> None:
        if trainer.is_last_batch:  # a resumed run would skip the hooks of this epoch's end too
            self._due_at_epoch_end = due
        else:
            self._save_if_due(trainer, task, due)

    def _save_if_due(self, trainer: Trainer, task: Any, due: bool) -> None:
        number, overdue = self._agree()
        kept = any(trainer.global_step % every == 0 for every in self.keep_every)
        if due or number or overdue or kept:
            self._save(trainer, task, kept)
        if number:
            raise Interrupted(number)

    def _save(self, trainer: Trainer, task: Any, kept: bool) -> None:
        require_finite_weights(task, trainer.global_step)
        _write_metrics(trainer)
        if kept:
            trainer.save_checkpoint(self.run.checkpoints / f"step-{trainer.global_step:06d}.ckpt")
        trainer.save_checkpoint(self.run.last_checkpoint)
        self._saved_at = time.monotonic()

    def _agree(self) -> list[int]:
        """The signal that any rank has received, and whether a save is overdue on any."""
        flags = torch.tensor([self.signals.received, time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES])
        if self._group is not None:
            torch.distributed.all_reduce(flags, torch.distributed.ReduceOp.MAX, group=self._group)
        return flags.tolist()
