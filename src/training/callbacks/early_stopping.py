"""Early stopping on whatever metric the task has."""

from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import EarlyStopping


class DevEarlyStopping(EarlyStopping):
    """Lightning's `EarlyStopping`, with the task's own metric and direction. `patience` counts validations.

    >>> DevEarlyStopping(patience=2).patience
    2
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(monitor="", check_on_train_epoch_end=False, **settings)
        self._settings = settings

    def setup(self, trainer: Trainer, task: Any, stage: str) -> None:
        if stage == "fit":  # the base derives several fields from the direction, so it is set up again
            mode = "max" if task.higher_is_better else "min"
            super().__init__(f"dev/{task.metric}", mode=mode, check_on_train_epoch_end=False, **self._settings)
