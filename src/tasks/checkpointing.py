"""What a task stores in a checkpoint, and how it goes on from one."""

from typing import Any, Self

from lightning import LightningModule, Trainer

from ..arguments import RecordsArguments
from ..errors import InputError
from ..storage.weights import checksum_of


class Checkpointed(RecordsArguments, LightningModule):
    """Checkpoints hold a task's plain settings and the weights that train. The frozen ones come from its encoder."""

    # Parts that the data may freeze, which are then unused. Checkpoints of format 1 and 2 left them out unlisted.
    optional_parts: tuple[str, ...] = ()
    _frozen_at_start: tuple[list[str] | None, str] = (None, "")  # their names and their checksum

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *args: Any, **kwargs: Any) -> Self:
        """Give the `encoder` and the `loss` again, as keywords. A stored file never selects a class."""
        # Lightning lets a checkpoint name a function that builds the task, unless this argument overrules it.
        safely: dict[str, Any] = {"weights_only": True, "_instantiator": None}
        return super().load_from_checkpoint(checkpoint_path, *args, **safely | kwargs)

    def note_frozen_weights(self) -> None:
        """Call this before training, since averaging the weights rounds the frozen ones too."""
        names = sorted(self._frozen())
        self._frozen_at_start = names, self._checksum(names)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        settings = self.CHECKPOINT_HYPER_PARAMS_KEY
        checkpoint[settings] = self.constructor_arguments | checkpoint.get(settings, {})
        checkpoint["frozen"] = sorted(self._frozen())
        names, checksum = self._frozen_at_start
        checkpoint["frozen_checksum"] = (
            checksum if names == checkpoint["frozen"] else self._checksum(checkpoint["frozen"])
        )
        for name in checkpoint["frozen"]:
            checkpoint["state_dict"].pop(name, None)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        own, stored = self.state_dict(), checkpoint["state_dict"]
        missing = own.keys() - stored.keys() - self._frozen() - set(checkpoint.get("frozen", ()))
        misfits = [name for name in sorted(missing) if not name.startswith(self.optional_parts)]
        misfits += [name for name in stored if name not in own or own[name].shape != stored[name].shape]
        if misfits:
            raise InputError(
                f"The checkpoint does not fit the model that the run starts from: they differ in {misfits[0]}. "
                "Restore that model."
            )
        if "frozen_checksum" in checkpoint and checkpoint["frozen_checksum"] != self._checksum(checkpoint["frozen"]):
            raise InputError(
                "The checkpoint leaves out frozen weights, and by their checksum those of the model that the run "
                "starts from have changed. Restore that model, or name its new place in encoder.name."
            )
        for name in own.keys() - stored.keys():
            stored[name] = own[name]

    def _checksum(self, names: list[str]) -> str:
        """Unused parts do not count, since they may be drawn at random. BERT's pooler is one."""
        own = self.state_dict()
        used = (name for name in names if not name.startswith(self.optional_parts) and ".pooler." not in name)
        return checksum_of(own[name] for name in used if name in own)

    def _frozen(self) -> set[str]:
        return {name for name, value in self.named_parameters(remove_duplicate=False) if not value.requires_grad}


def place_in_epoch(checkpoint: dict[str, Any], trainer: Trainer, steps_per_epoch: int) -> None:
    """Set a checkpoint's loop counters to "just after its last optimiser step", in epochs of this length.

    Runs of format 1 and 2 counted the whole run as one epoch, so their counters need this. So do those saved at the
    end of an epoch, after which Lightning would add a batch to that epoch.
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
