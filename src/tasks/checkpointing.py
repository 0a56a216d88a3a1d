"""What a task stores in a checkpoint: its settings, and the weights that train. Frozen ones come from its encoder."""

from typing import Any

from lightning import Trainer

from ..errors import InputError
from ..storage.migrations import make_checkpoint_current
from ..storage.weights import checksum_of
from .optimisation import SETTINGS


class Checkpoints:
    """A task's two checkpoint hooks."""

    def __init__(self) -> None:
        self.notes: dict[str, Any] = {}  # more entries for the next checkpoint
        self.frozen: list[str] | None = None
        self.frozen_checksum = ""

    def note_frozen_weights(self, task: Any) -> None:
        """Call this before training, since averaging the weights rounds the frozen ones too."""
        self.frozen = _frozen(task)
        self.frozen_checksum = _checksum(task, self.frozen)

    def store(self, task: Any, checkpoint: dict[str, Any]) -> None:
        if self.frozen != _frozen(task):
            self.note_frozen_weights(task)
        for name in self.frozen or ():
            checkpoint["state_dict"].pop(name, None)
        if not type(task).__module__.startswith("nearkin."):  # it may pass these on itself, and so get them twice
            for name in set(SETTINGS) - task.constructor_arguments.keys():
                checkpoint[task.CHECKPOINT_HYPER_PARAMS_KEY].pop(name, None)
        checkpoint |= {"frozen": self.frozen, "frozen_checksum": self.frozen_checksum, **self.notes}
        checkpoint["dev_figures"] = task.latest.figures if task.latest else {}
        checkpoint["weights_have_moved"] = task.weights_have_moved

    def restore(self, task: Any, checkpoint: dict[str, Any]) -> None:
        make_checkpoint_current(checkpoint)
        own, stored = task.state_dict(), checkpoint["state_dict"]
        missing = own.keys() - stored.keys() - {*_frozen(task), *checkpoint["frozen"]}
        misfits = [name for name in sorted(missing) if not name.startswith(task.optional_weights)]
        misfits += [name for name in stored if name not in own or own[name].shape != stored[name].shape]
        if misfits:
            raise InputError(
                f"The checkpoint does not fit the model that the run starts from: they differ in {misfits[0]}. "
                "Restore that model."
            )
        if checkpoint["frozen_checksum"] not in (None, _checksum(task, checkpoint["frozen"])):
            raise InputError(
                "The checkpoint leaves out frozen weights, and by their checksum those of the model that the run "
                "starts from have changed. Restore that model, or name its new place in encoder.name."
            )
        for name in own.keys() - stored.keys():
            stored[name] = own[name]
        task.weights_have_moved = checkpoint["weights_have_moved"]
        trainer = getattr(task.datamodule, "trainer", None)
        if trainer is not None and trainer.state.fn == "fit" and "optimizer_states" in checkpoint:
            _place_in_epoch(checkpoint, trainer, task.datamodule.optimiser_steps_per_epoch())
            task.datamodule.resumed_step = checkpoint["global_step"]


def _checksum(task: Any, names: list[str]) -> str:
    """Unused weights do not count, since they may be drawn at random. BERT's pooler is such."""
    own = task.state_dict()
    used = (name for name in names if not name.startswith(task.optional_weights) and ".pooler." not in name)
    return checksum_of(own[name] for name in used if name in own)


def _frozen(task: Any) -> list[str]:
    return sorted(name for name, value in task.named_parameters(remove_duplicate=False) if not value.requires_grad)


def _place_in_epoch(checkpoint: dict[str, Any], trainer: Trainer, steps_per_epoch: int) -> None:
    """Set a checkpoint's loop counters to "just after its last optimiser step", in epochs of this length.

    Lightning would add a batch to an epoch that was saved at its end.
    """
    loop, step = checkpoint["loops"]["fit_loop"], checkpoint["global_step"]
    epoch, steps_in_epoch = divmod(step, steps_per_epoch)
    # Lightning completes the last batch itself whenever it counts the fit as restarted.
    unfinished = int(steps_in_epoch > 0 or trainer.max_steps != -1)

    def batches(steps: int) -> dict[str, int]:
        done = steps * trainer.accumulate_grad_batches
        return {"ready": done, "started": done, "processed": done, "completed": done - unfinished}

    begun = epoch + (steps_in_epoch > 0)
    epochs = {"ready": begun, "started": begun, "processed": epoch, "completed": epoch}
    never = dict.fromkeys(epochs, 0)
    checkpoint["epoch"] = epoch
    loop["epoch_progress"] = {"total": epochs, "current": epochs}
    loop["epoch_loop.batch_progress"] = {"total": batches(step), "current": batches(steps_in_epoch)}
    loop["epoch_loop.val_loop.batch_progress"] = {"total": never, "current": never}
    for progress in ("epoch_loop.batch_progress", "epoch_loop.val_loop.batch_progress"):
        loop[progress]["is_last_batch"] = False
    loop["epoch_loop.state_dict"] = {"_batches_that_stepped": step - unfinished}
