"""Putting a task to work outside training, with the weights of a model or a checkpoint."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from lightning import Callback, Trainer

from ..datamodules.base import StepDataModule
from ..encoders.hardware import choose_device
from ..errors import InputError
from ..storage.weights import names_a_checkpoint, read_run_checkpoint
from ..tasks.base import Task
from ..tasks.evaluation import Evaluation
from .run import lightning_quiet

WARM_START = "warm-start"
Outcome = TypeVar("Outcome")


def score_model(task: Task, data: StepDataModule, model: str | Path, device: str | None) -> dict[str, Evaluation]:
    """The evaluation of dev, and of test if there is one."""

    def both_splits() -> dict[str, Evaluation]:
        assert task.latest is not None
        return {"dev": task.latest} | ({"test": task.score("test")} if data.has_test else {})

    return after_scoring(task, data, model, device, both_splits)


def after_scoring(
    task: Task, data: StepDataModule, model: str | Path, device: str | None, action: Callable[[], Outcome]
) -> Outcome:
    """Give the task the model and score dev, and then call `action` while the task is still on its device.

    Args:
        model: A checkpoint, anything that the task's `load_exported` takes, or `WARM_START`.
    """
    outcomes = []

    class WithModel(Callback):
        def on_validation_start(self, trainer: Trainer, module: Any) -> None:
            _load(task, model)
            trainer.strategy.model_to_device()

        def on_validation_end(self, trainer: Trainer, module: Any) -> None:
            outcomes.append(action())

    # A plan encoder's warm start is set up from the training data. A text encoder's would only tokenise it in vain.
    task.fit_follows = str(model) == WARM_START and not task.trains_on_texts
    chosen = choose_device(device)
    with lightning_quiet():
        Trainer(
            accelerator=chosen.type if device else "auto",
            devices=[chosen.index] if chosen.index and chosen.type == "cuda" else 1,
            callbacks=[WithModel()],
            inference_mode=False,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
        ).validate(task, datamodule=data, verbose=False)
    return outcomes[0]


def _load(task: Task, model: str | Path) -> None:
    if str(model) == WARM_START:
        return
    path = Path(model).expanduser()
    if names_a_checkpoint(path):
        checkpoint = read_run_checkpoint(path)
        task.on_load_checkpoint(checkpoint)
        task.load_state_dict(checkpoint["state_dict"], strict=False)
        task.weights_have_moved = True
        return
    try:
        task.load_exported(path)
    except FileNotFoundError as error:  # from a task of a user's own
        raise InputError(f"{model} lacks what {type(task).__name__}.load_exported reads ({error}).") from error
    task.weights_have_moved = False  # the folder holds what `fit_before_scoring` fitted
