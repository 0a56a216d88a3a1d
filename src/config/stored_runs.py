"""The task and the data of a stored run, built again to score, compare or export its models."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from hydra.utils import get_class
from lightning import seed_everything

from ..datamodules.base import StepDataModule
from ..errors import InputError
from ..storage.run_folder import RunFolder
from ..tasks.base import Task
from ..tasks.evaluation import Evaluation
from ..training.rescoring import WARM_START, score_model
from .command_line import CommandLine, read_command_line
from .compose import RunConfig, compose_config, make_importable
from .objects import build_data, build_task
from .resuming import config_with_overrides

# `nearkin.fit` stores its classes' names, which select nothing but these.
_TASK_OF_CLASS = {
    "JisrTask": "jisr_align",
    "IRCPTask": "ircp",
    "ExecutionStage1": "execution_stage1",
    "ExecutionStage2": "execution_stage2",
    "LinkModelTask": "link_model",
}


@dataclass
class StoredRun:
    folder: RunFolder
    config: RunConfig
    given: Collection[str] = ()  # the keys that were overridden

    @classmethod
    def open(cls, folder: str | Path, arguments: Sequence[str] = ()) -> "StoredRun":
        """`arguments` are overrides of the stored settings, and `--config-dir` for a task of the user's own."""
        run, line = RunFolder(folder), read_command_line(list(arguments))
        if line.multirun or line.flags:
            raise InputError("Only settings such as data.test=FILE, and --config-dir, may follow the run.")
        make_importable(line.config_dir)
        if run.manifest().get("made_by") == "fit":
            return cls(run, _config_of_python_run(run, line), line.keys)
        return cls(run, config_with_overrides(run, line), line.keys)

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

    def build(self) -> tuple[Task, StepDataModule]:
        """In a run's order, so that weights which are drawn at random are those of its warm start."""
        _name_the_sample(self.config.values)
        seed_everything(self.config.values["seed"], verbose=False)
        data = build_data(self.config)
        data.load_once()
        return build_task(self.config), data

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


def _name_the_sample(values: dict[str, Any]) -> None:
    """No run trains on the bundled sample beside a user's dev or test set, but one that has may be scored on them."""
    settings = values["data"]
    sample = getattr(get_class(settings["_target_"]), "bundled_sample", {})
    named = [name for name in ("dev", "test", "dev_pairs", "test_pairs") if settings.get(name) is not None]
    if named and settings.get("train") is None and not values.get("data_sets"):
        own_dev = any(name.startswith("dev") for name in named)
        settings.update({name: str(path) for name, path in sample.items() if name == "train" or not own_dev})


def stored_settings(run: RunFolder) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(run.config_file.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, TypeError, yaml.YAMLError) as error:
        raise InputError(f"{run.config_file} is missing or damaged ({error}). Restore it.") from error


def _config_of_python_run(run: RunFolder, line: CommandLine) -> RunConfig:
    stored = stored_settings(run)
    classes = [stored.get(group, {}).get("class") for group in ("task", "data")]
    if classes[0] in _TASK_OF_CLASS:
        line.overrides.insert(0, f"task={_TASK_OF_CLASS[classes[0]]}")
        config = compose_config(line)
        if config.values["data"]["_target_"].endswith(f".{classes[1]}"):
            config.values["seed"] = stored["seed"]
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
