"""What a run writes as it trains, so that it can resume: `metrics.csv` and `last.ckpt`, which keep in step."""

import csv
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.utilities import rank_zero_only

from ..errors import RunError
from ..formats.outputs import open_output
from ..formats.tables import escape_cell
from ..storage.atomic import atomic_file
from ..storage.run_folder import RunFolder
from ..storage.weights import read_checkpoint
from ..tasks.steps import require_finite_weights
from .signals import Interrupted, StopSignals

_SECONDS_BETWEEN_WRITES, _SECONDS_BETWEEN_SAVES = 20, 600


class MetricsLog(Logger):
    """One row a step. Unlike Lightning's CSVLogger, it goes on from where a resumed run does."""

    name, version = "csv", ""

    def __init__(self, run: RunFolder) -> None:
        self.run = run
        self._rows = {int(row["step"]): row for row in run.metrics()}
        self._written_at = time.monotonic()

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """They are in config.yaml."""

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        # The epoch follows from the step, and the report would plot it as a curve.
        if figures := {name: float(value) for name, value in metrics.items() if name != "epoch"}:
            self._rows.setdefault(int(step or 0), {}).update(figures)

    @rank_zero_only
    def save(self) -> None:
        if time.monotonic() - self._written_at > _SECONDS_BETWEEN_WRITES:  # Lightning calls this at each logged step
            self.finalize("running")

    @rank_zero_only
    def finalize(self, status: str) -> None:
        names = dict.fromkeys(["step", *(name for row in self._rows.values() for name in row)])
        with open_output(self.run.metrics_file) as stream:
            writer = csv.DictWriter(stream, names, lineterminator="\n")
            writer.writerow({name: escape_cell(name) for name in names})
            writer.writerows(row | {"step": step} for step, row in sorted(self._rows.items()))
        self._written_at = time.monotonic()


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
