"""The task and the data of a stored run, built again to score, compare or export its models."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from hydra.utils import get_class
from lightning import seed_everything

from ..datamodules.base import StepDataModule
from ..errors import InputError
from ..storage.migrations import matryoshka_sizes_of
from ..storage.run_folder import RunFolder
from ..tasks.base import Task
from ..tasks.evaluation import Evaluation
from ..training.rescoring import WARM_START, score_model
from .command_line import CommandLine, read_command_line
from .compose import RunConfig, compose_config, make_importable
from .objects import build_data, build_task
from .resuming import config_with_overrides

log = logging.getLogger(__name__)

# `nearkin.fit` stores its classes' names, which select nothing but these.
_TASK_OF_CLASS = {
    "JisrTask": "jisr_align",
    "IRCPTask": "ircp",
    "ExecutionStage1": "execution_stage1",
    "ExecutionStage2": "execution_stage2",
    "LinkModelTask": "link_model",
}
_ALSO_DECIDED_BY = {"train": ("triplets",), "database": ("query",)}


@dataclass
class StoredRun:
    folder: RunFolder
    config: RunConfig
    given: Collection[str] = ()  # the keys that were overridden
    config_dir: Path | None = None

    @classmethod
    def open(cls, folder: str | Path, arguments: Sequence[str] = ()) -> "StoredRun":
        """`arguments` are overrides of the stored settings, and `--config-dir` for a task of the user's own."""
        run, line = RunFolder(folder), read_command_line(list(arguments))
        if line.multirun or line.flags:
            raise InputError("Only settings such as data.test=FILE, and --config-dir, may follow the run.")
        make_importable(line.config_dir)
        if run.manifest().get("made_by") == "fit":
            return cls(run, _config_of_python_run(run, line), line.keys, line.config_dir)
        return cls(run, config_with_overrides(run, line), line.keys, line.config_dir)

    @property
    def default_model(self) -> Path:
        """What it shipped, or else the checkpoint that it selected."""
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
        return build_task(self.config), data

    def _load_data(self) -> StepDataModule:
        _name_the_sample(self.config.values)
        seed_everything(self.config.values["seed"], verbose=False)
        data = build_data(self.config)
        data.load_once()
        stored = self.folder.manifest().get("fingerprints") or {}
        changed = [part for part, digest in stored.items() if data.fingerprints.get(part, digest) != digest]
        if changed := [part for part in changed if not self.names(part)]:
            raise InputError(
                f"The data has changed since the run in {self.folder.path} began: the fingerprint of {changed[0]} "
                "differs, so its dev rows may now be ones that it trained on. Restore the data, or name what to "
                f"score, as in data.{changed[0].rpartition('/')[2]}=FILE."
            )
        return data

    @cached_property
    def _training_data(self) -> StepDataModule | None:
        """As the run had it, or None if that is gone."""
        try:
            own = StoredRun.open(self.folder.path, [f"--config-dir={self.config_dir}"] if self.config_dir else [])
            return own._load_data()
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
            self.config.values["encoder"]["layer"] = None  # the stored one was chosen for another model
        task, data = self.build()
        return task, score_model(task, data, model, device)

    def without_trained_rows(self, task: Task, evaluations: dict[str, Evaluation]) -> dict[str, Evaluation]:
        """Other data can move a split that is drawn from it. What the user named is scored whatever it holds."""
        kept = dict(evaluations)
        for split in evaluations if self.has_other_data else ():
            if not self.trained_on(task.whole_data, split):
                continue
            if any(key.rpartition(".")[2].startswith(split) for key in self.given):
                log.warning("The run trained on some of these %s rows, so their figures flatter its model.", split)
            else:
                log.warning("These settings move rows that the run trained on into %s, so that is left out.", split)
                del kept[split]
        return kept


def _name_the_sample(values: dict[str, Any]) -> None:
    """No run trains on the bundled sample beside a user's dev or test set, but one that has may be scored on them."""
    settings = values["data"]
    sample = getattr(get_class(settings["_target_"]), "bundled_sample", {})
    named = [name for name in ("dev", "test", "dev_pairs", "test_pairs") if settings.get(name) is not None]
    if named and settings.get("train") is None and not values.get("data_sets"):
        own_dev = any(name.startswith("dev") for name in named)
        settings.update({name: str(path) for name, path in sample.items() if name == "train" or not own_dev})


def _config_of_python_run(run: RunFolder, line: CommandLine) -> RunConfig:
    stored = run.settings()
    classes = [stored.get(group, {}).get("class") for group in ("task", "data")]
    if classes[0] in _TASK_OF_CLASS:
        line.overrides.insert(0, f"task={_TASK_OF_CLASS[classes[0]]}")
        config = compose_config(line)
        if config.values["data"]["_target_"].endswith(f".{classes[1]}"):
            config.use_defaults(run.uses()["defaults"], line.keys)
            config.values["seed"] = stored["seed"]
            if "matryoshka.sizes" not in line.keys:
                config.values["matryoshka"]["sizes"] = matryoshka_sizes_of(stored)
            for group in ("task", "data", "encoder"):
                own = config.values[group]
                for name, value in stored[group].items():
                    is_plain = not name.startswith("_") and "_target_" not in repr(value) and "${" not in repr(value)
                    if name in own and is_plain and f"{group}.{name}" not in line.keys:
                        own[name] = value
            return config
    raise InputError(
        f"nearkin.fit made the run in {run.path} with {' and '.join(map(str, classes))}, which a stored file cannot "
        "select. Build them in Python, and score them with Lightning's Trainer.validate."
    )
