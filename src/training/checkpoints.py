"""Checkpoints for resuming: when they are written, and that they are whole."""

import pickle
import time
import zipfile
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO

from ..errors import InputError, RunError
from ..storage.atomic import atomic_file
from ..storage.run_folder import RunFolder
from ..tasks.steps import require_finite_weights
from .signals import Interrupted, StopSignals

_SECONDS_BETWEEN_SAVES = 600


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        _verify_checksums(path)
        return torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, ValueError, pickle.UnpicklingError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged, or holds more than weights. Restore it, or remove it.") from error


def _verify_checksums(path: Path) -> None:
    """A checkpoint is a zip in which torch stores the CRC-32 of each tensor, though it never checks them."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.CRC:  # torch can be told to store none
                with archive.open(member) as stream:  # raises at the end of a member that differs
                    while stream.read(1 << 24):
                        pass


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own writes to the system's temporary folder, and a move from there need not be atomic."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        try:
            with atomic_file(Path(path)) as partial, partial.open("wb") as stream:
                torch.save(checkpoint, stream)
        except (OSError, RuntimeError) as error:
            cause = error.__context__ if isinstance(error.__context__, OSError) else error
            raise RunError(f"{path} could not be written ({cause}). Free some space, then resume the run.") from error

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        return read_checkpoint(Path(path))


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

    def on_validation_start(self, trainer: Trainer, task: Any) -> None:
        self.signals.install()  # Lightning puts its own handler in at the start of each stage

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
            self._save_if_due(trainer, task, trainer.global_step == trainer.max_steps)

    def on_validation_end(self, trainer: Trainer, task: Any) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._save_if_due(trainer, task, True)

    def _save_if_due(self, trainer: Trainer, task: Any, due: bool) -> None:
        number, overdue = self._agree()
        kept = any(trainer.global_step % every == 0 for every in self.keep_every)
        if due or number or overdue or kept:
            require_finite_weights(task, trainer.global_step)
            _write_metrics(trainer)
            if kept:
                trainer.save_checkpoint(self.run.checkpoints / f"step-{trainer.global_step:06d}.ckpt")
            trainer.save_checkpoint(self.run.last_checkpoint)
            self._saved_at = time.monotonic()
        if number:
            raise Interrupted(number)

    def _agree(self) -> list[int]:
        """The signal that any rank has received, and whether a save is overdue on any."""
        flags = torch.tensor([self.signals.received, time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES])
        if self._group is not None:
            torch.distributed.all_reduce(flags, torch.distributed.ReduceOp.MAX, group=self._group)
        return flags.tolist()
