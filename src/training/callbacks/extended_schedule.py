"""The first rate of a run that extends another."""

from typing import Any

from lightning import Callback, Trainer
from torch.optim.lr_scheduler import LambdaLR

from ...storage.run_folder import RunFolder


class ExtendedSchedule(Callback):
    """The checkpoint holds the rate at the end of the shorter schedule, which is often zero."""

    def __init__(self, run: RunFolder) -> None:
        self.run = run

    def on_train_start(self, trainer: Trainer, task: Any) -> None:
        # Read only now, since a helping rank may have begun before the first had made the folder.
        if trainer.global_step != self.run.manifest().get("extends", {}).get("step"):
            return
        for scheduler in (config.scheduler for config in trainer.lr_scheduler_configs):
            if isinstance(scheduler, LambdaLR):
                groups = scheduler.optimizer.param_groups
                for group, base, factor in zip(groups, scheduler.base_lrs, scheduler.lr_lambdas, strict=True):
                    group["lr"] = base * factor(trainer.global_step)
