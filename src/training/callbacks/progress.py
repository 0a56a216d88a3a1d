"""The progress bar."""

from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import RichProgressBar


class StepProgress(RichProgressBar):
    """A bar for the current epoch, on standard error. It shows no loss, since reading that waits for the device."""

    def __init__(self) -> None:
        super().__init__(console_kwargs={"stderr": True})

    def get_metrics(self, trainer: Trainer, task: Any) -> dict[str, Any]:
        return {}

    def on_validation_start(self, trainer: Trainer, task: Any) -> None:
        """A validation is one batch, and gets a line of its own in place of a bar."""

    def on_validation_batch_start(self, *args: Any, **kwargs: Any) -> None:
        pass

    def on_validation_batch_end(self, *args: Any, **kwargs: Any) -> None:
        pass
