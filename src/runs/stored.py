"""The task and the data of a stored run, built again to score, compare or export its models."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from lightning import Callback, Trainer

from ..datamodules.base import StepDataModule
from ..encoders.hardware import choose_device
from ..encoders.text import TextEncoder
from ..errors import InputError
from ..storage.run_folder import RunFolder
from ..storage.weights import names_a_checkpoint, read_checkpoint
from ..tasks.base import Task
from ..tasks.evaluation import Evaluation
from ..training.trainer import lightning_quiet
from .building import Builder

log = logging.getLogger(__name__)

WARM_START = "warm-start"
Outcome = TypeVar("Outcome")
_ALSO_DECIDED_BY = {"train": ("triplets",), "database": ("query",)}


@dataclass
class StoredRun:
    folder: RunFolder
    builder: Builder  # of its record, with the user's overrides
    given: Collection[str]  # the keys of those
    without_overrides: Callable[[], "StoredRun"]

    @property
    def values(self) -> dict[str, Any]:
        return self.builder.record.values

    @property
    def default_model(self) -> Path:
        """What it shipped, or else the checkpoint that it selected."""
        self.folder.require_weights()
        if self.folder.final.is_dir():
            return self.folder.final
        if not self.folder.best_checkpoint.is_file():
            raise InputError(f"The run in {self.folder.path} has neither a model nor a checkpoint. Resume it first.")
        return self.folder.best_checkpoint

    @property
    def encoder_overrides(self) -> list[str]:
        return sorted(key for key in self.given if key.partition(".")[0] == "encoder")

    @property
    def has_other_data(self) -> bool:
        return any(key.partition(".")[0] in ("data", "data_sets") for key in self.given)

    def names(self, part: str) -> bool:
        """Whether an override has chosen the data of a fingerprint, such as `dev` or `news/train`."""
        set_name, _, name = part.rpartition("/")
        keys = {name, *_ALSO_DECIDED_BY.get(name, ())}
        sections = ("data", f"data_sets.{set_name}")
        return any(key in self.given for each in sections for key in (each, *(f"{each}.{own}" for own in keys)))

    def build(self) -> tuple[Task, StepDataModule]:
        """In a run's order, so that weights which are drawn at random are those of its warm start."""
        data = self._load_data()
        if not self.has_other_data:
            self._training_data = data
        return self.builder.task(), data

    def _load_data(self) -> StepDataModule:
        self._name_the_sample()
        data = self.builder.loaded_data()
        stored = self.folder.manifest().get("fingerprints") or {}
        changed = [part for part, digest in stored.items() if data.fingerprints.get(part, digest) != digest]
        if changed := [part for part in changed if not self.names(part)]:
            raise InputError(
                f"The data has changed since the run in {self.folder.path} began: the fingerprint of {changed[0]} "
                "differs, so its dev rows may now be ones that it trained on. Restore the data, or name what to "
                f"score, as in data.{changed[0].rpartition('/')[2]}=FILE."
            )
        return data

    def _name_the_sample(self) -> None:
        """No run trains on the bundled sample beside a user's dev or test set, but one that has is scored on them."""
        settings = self.values["data"]
        sample = getattr(self.builder.instantiate("data", settings, _partial_=True).func, "bundled_sample", {})
        named = [name for name in ("dev", "test", "dev_pairs", "test_pairs") if settings.get(name) is not None]
        if named and settings.get("train") is None and not self.values.get("data_sets"):
            own_dev = any(name.startswith("dev") for name in named)
            settings.update({name: str(path) for name, path in sample.items() if name == "train" or not own_dev})

    @cached_property
    def _training_data(self) -> StepDataModule | None:
        """As the run had it, or None if that is gone."""
        try:
            return self.without_overrides()._load_data()
        except InputError as error:
            log.warning("It cannot be checked which rows the run in %s trained on. %s", self.folder.path, error)
            return None

    def trained_on(self, data: StepDataModule, split: str) -> bool | None:
        """Whether the run trained on any row of that split of `data`. None if that cannot be told."""
        if (own := self._training_data) is None:
            return None
        keys = [each.scored_keys().get(split, np.empty(0, np.int64)) for each in data.members()]
        if any(each.training_keys() is None for each in own.members()):
            return False if (own.fingerprints, own.split_seed) == (data.fingerprints, data.split_seed) else None
        return any(each.leaks_into(keys).any() for each in own.members())

    def score(self, model: str | Path, device: str | None) -> tuple[Task, dict[str, Evaluation]]:
        if self.encoder_overrides and str(model) != WARM_START and not Path(model).is_file():
            raise InputError(
                f"{self.encoder_overrides[0]} describes the warm start, and {model} would be scored as it is stored. "
                f"Give encoder.name=MODEL with --model {WARM_START}, or name a checkpoint."
            )
        if str(model) == WARM_START and "encoder.name" in self.given and "encoder.layer" not in self.given:
            self.values["encoder"]["layer"] = None  # the stored one was chosen for another model
        task, data = self.build()

        def both_splits() -> dict[str, Any]:
            return {"dev": task.latest} | ({"test": task.score("test")} if data.has_test else {})

        return task, after_scoring(task, data, model, device, both_splits)

    def without_trained_rows(self, task: Task, evaluations: dict[str, Evaluation]) -> dict[str, Evaluation]:
        """Other data can move a split that is drawn from it. What the user named is scored whatever it holds."""
        kept = dict(evaluations)
        for split in evaluations if self.has_other_data else ():
            if not self.trained_on(task.datamodule, split):
                continue
            if any(key.rpartition(".")[2].startswith(split) for key in self.given):
                log.warning("The run trained on some of these %s rows, so their figures flatter its model.", split)
            else:
                log.warning("These settings move rows that the run trained on into %s, so that is left out.", split)
                del kept[split]
        return kept


def after_scoring(
    task: Task, data: StepDataModule, model: str | Path, device: str | None, action: Callable[[], Outcome]
) -> Outcome:
    """Give the task the model and score dev, and then call `action` while the task is still on its device.

    Args:
        model: A checkpoint, anything that the task's `load_exported` takes, or `WARM_START`.
    """
    outcomes = []

    class WithModel(Callback):
        def setup(self, trainer: Trainer, module: Any, stage: str) -> None:
            # The training data sets up a new model's warm start. A text encoder would only tokenise it in vain.
            if str(model) == WARM_START and not isinstance(getattr(task, "encoder", None), TextEncoder):
                task.get_ready("fit")

        def on_validation_start(self, trainer: Trainer, module: Any) -> None:
            if str(model) != WARM_START:
                _load(task, model)
            task.to(trainer.strategy.root_device)

        def on_validation_end(self, trainer: Trainer, module: Any) -> None:
            outcomes.append(action())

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
    path = Path(model).expanduser()
    if names_a_checkpoint(path):
        checkpoint = read_checkpoint(path)
        task.on_load_checkpoint(checkpoint)
        task.load_state_dict(checkpoint["state_dict"], strict=False)
        task.weights_have_moved = True
        return
    try:
        task.load_exported(path)
    except FileNotFoundError as error:  # from a task of a user's own
        raise InputError(f"{model} lacks what {type(task).__name__}.load_exported reads ({error}).") from error
    task.weights_have_moved = False  # the folder holds what `fit_before_scoring` fitted
