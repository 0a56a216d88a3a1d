"""Composing a run's config, new or from a stored run, as plain values."""

import difflib
import logging
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_module
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ..errors import InputError
from ..storage.run_folder import USES, RunFolder
from .command_line import CommandLine, key_of, quoted
from .earlier_defaults import complete_stored, earlier_values, restore_defaults

log = logging.getLogger(__name__)

GROUPS = ("task", "experiment", "data", "encoder", "loss", "trainer", "logger")
_DATA_PATHS = ("train", "dev", "test", "dev_pairs", "test_pairs", "triplets", "database")
_PATHS = (*(f"data.{name}" for name in _DATA_PATHS), "encoder.name", "task.init_from")
# What may change when a run goes on. Data may move, since its fingerprint is checked.
_FREE_ON_RESUME = re.compile(
    rf"output_dir|resume|logger.*|checkpoint\..*|data\.(num_workers|{'|'.join(_DATA_PATHS)})"
    r"|trainer(\.(devices|accelerator|strategy|num_nodes|max_time|enable_progress_bar))?"
)
_LAST_TASK_SETTING_OF_FORMAT_1 = {
    "jisr_align": "task.aligner",
    "execution_stage1": "task.init_from",
    "execution_stage2": "task.init_from",
    "ircp": "task.use_parent",
}


@dataclass
class RunConfig:
    values: dict[str, Any]
    choices: dict[str, str]  # the file chosen in each group
    defaults_version: int = USES["defaults"]
    warnings: Sequence[str] = ()  # the recipe's own, for a new run

    def to_yaml(self) -> str:
        return OmegaConf.to_yaml(self.values)

    def use_defaults(self, version: int, given: Collection[str]) -> None:
        """Take an earlier release's defaults, except for the keys that the command line has `given`."""
        self.defaults_version = version
        restore_defaults(self.values, earlier_values(version, self.choices), given)

    def store_in(self, run: RunFolder) -> None:
        uses = USES | {"defaults": self.defaults_version}
        run.create(self.choices, self.to_yaml(), uses=uses, last_setting=list(flatten(self.values))[-1])


def make_importable(config_dir: Path | None) -> None:
    """A user's task lies beside its config."""
    if config_dir is not None:
        sys.path += [folder for folder in (str(config_dir), str(Path.cwd())) if folder not in sys.path]


@contextmanager
def explain_config_errors(line: CommandLine) -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        choices = f"Choose one of: {', '.join(error.options or [])}."
        raise InputError(f"There is no {group} named {name!r}. {choices} For your own, add --config-dir.") from error
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        unknown = re.match(r"Could not override '(.+?)'", str(error))
        raise InputError(_unknown_key(unknown[1], line) if unknown else " ".join(str(error).split())) from error


def _unknown_key(key: str, line: CommandLine) -> str:
    groups = [override for override in line.overrides if key_of(override) in GROUPS and "," not in override]
    known = flatten(OmegaConf.to_container(compose_with_hydra_settings(groups, line.config_dir)))  # type: ignore[arg-type]
    if "task._target_" not in known and key.partition(".")[0] in GROUPS:
        return _NO_TASK
    close = difflib.get_close_matches(key, [*GROUPS, *(name for name in known if not name.startswith("hydra"))], 1)
    hint = f"Did you mean {close[0]}? " if close else ""
    return (
        f"There is no setting {key}. {hint}--cfg job lists them all; Lightning's other trainer keys need a leading +."
    )


_NO_TASK = "No task is named. Add task=jisr_align, task=execution_stage1, task=execution_stage2 or task=ircp."


def compose_with_hydra_settings(overrides: list[str], config_dir: Path | None) -> DictConfig:
    search = [f"hydra.searchpath=[{quoted(f'file://{config_dir}')}]"] if config_dir else []
    with initialize_config_module("nearkin.conf", version_base="1.3"):
        return compose("config", [*search, *overrides], return_hydra_config=True)


def compose_config(line: CommandLine, resuming: bool = False) -> RunConfig:
    with explain_config_errors(line):
        composed = compose_with_hydra_settings(line.overrides, line.config_dir)
        for group in GROUPS if resuming else ():  # what a recipe asks the user for, the stored config holds
            settings = composed.get(group) or {}
            for name in [name for name in settings if OmegaConf.is_missing(settings, name)]:
                settings[name] = None
        return plain_config(composed, composed.hydra.runtime.choices, line.overrides)


def plain_config(composed: DictConfig, choices: Mapping[str, Any], overrides: Sequence[str]) -> RunConfig:
    # Hydra does not record a choice of several files, as in loss=[cosine,triplet].
    lists = {key_of(each): each.partition("=")[2].replace(" ", "") for each in overrides if "=[" in each}
    choices = {**choices, **lists}
    if choices.get("task") is None:
        raise InputError(_NO_TASK)
    own = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
    values: Any = OmegaConf.to_container(own, resolve=True, throw_on_missing=True)
    recipe, given = values.pop("recipe", {}), set(map(key_of, overrides))
    if choices["task"] not in (suited := recipe.get("tasks", [choices["task"]])):
        raise InputError(
            f"experiment={choices['experiment']} is a recipe for {' and '.join(suited)}, not for "
            f"task={choices['task']}. "
            "Drop one of the two."
        )
    for key in _PATHS:
        section, name = key.split(".")
        if name in (values.get(section) or {}):
            values[section][name] = _absolute(values[section][name])
    warnings = [
        warning for key, warning in recipe.get("warn_unless_given", {}).items() if not given & {key, key.split(".")[0]}
    ]
    return RunConfig(values, {group: choices[group] for group in GROUPS if choices.get(group)}, warnings=warnings)


def _absolute(value: Any) -> Any:
    """So that a run resumes from any folder. A Hub name, like a wrong path, stays as it was typed."""
    if isinstance(value, list):
        return [_absolute(entry) for entry in value]
    if isinstance(value, dict):
        return value | {"path": _absolute(value["path"])} if "path" in value else value
    if value is None:
        return None
    path = Path(str(value)).expanduser()
    return str(path.absolute()) if path.exists() or re.search(r"[*?\[]", str(value)) else str(value)


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        flat |= flatten(value, f"{prefix}{name}.") if isinstance(value, dict) and value else {f"{prefix}{name}": value}
    return flat


def stored_values(run: RunFolder, today: RunConfig) -> dict[str, Any]:
    """The run's config, with its own release's values for the keys that `today` has gained since."""
    try:
        text = run.config_file.read_text(encoding="utf-8-sig")
        values: Any = OmegaConf.to_container(OmegaConf.create(text))
    except (OSError, ValueError, AssertionError, yaml.YAMLError) as error:
        raise InputError(f"{run.config_file} is missing or damaged ({error}). Restore it.") from error
    if not (text.endswith("\n") and isinstance(values, dict) and _reaches_its_last_setting(run, values)):
        raise InputError(f"{run.config_file} is cut short: its last setting or line break is missing. Restore it.")
    complete_stored(values, earlier_values(run.uses()["defaults"], today.choices), today.values)
    return values


def _reaches_its_last_setting(run: RunFolder, values: Mapping[str, Any]) -> bool:
    """A file that is cut between two lines is still YAML, and today's defaults would fill the gap in silence."""
    manifest = run.manifest()
    in_format_1 = _LAST_TASK_SETTING_OF_FORMAT_1.get(manifest.get("choices", {}).get("task"), "task._target_")
    return manifest.get("last_setting", in_format_1) in flatten(values)


def recipe_changes(stored: Mapping[str, Any], values: Mapping[str, Any]) -> list[str]:
    """The stored settings that `values` changes, of those that decide what is learnt."""
    old, new = flatten(stored), flatten(values)
    return [key for key in old if old[key] != new.get(key) and not _FREE_ON_RESUME.fullmatch(key)]


def resumed_config(run: RunFolder, line: CommandLine) -> RunConfig:
    """The stored group choices, composed afresh, with the stored values. A stored file never selects a class."""
    choices = run.manifest().get("choices", {})
    if not all(group in GROUPS and re.fullmatch(r"[\w/,\[\]-]+", str(name)) for group, name in choices.items()):
        raise InputError(f"{run.path} has a damaged list of choices. Restore its nearkin.json.")
    given = {key_of(override) for override in line.overrides}
    groups = [f"{group}={name}" for group, name in choices.items() if group not in given]
    config = compose_config(CommandLine([*groups, *line.overrides], config_dir=line.config_dir), resuming=True)
    config.use_defaults(run.uses()["defaults"], given)
    stored = stored_values(run, config)
    if "trainer" in given:
        given = given - {"trainer"} | {"trainer.devices", "trainer.strategy", "trainer.num_nodes"}
    _apply_stored(config.values, stored, given, "")
    changed = [key for key in recipe_changes(stored, config.values) if given & {key, key.partition(".")[0]}]
    if changed:
        raise InputError(f"{changed[0]} cannot change when a run is resumed. Leave it out, or start a new run.")
    return config


def _apply_stored(values: dict[str, Any], stored: Mapping[str, Any], given: set[str], prefix: str) -> None:
    for name, value in stored.items():
        key = f"{prefix}{name}"
        if key in given and (key == "logger" or key not in GROUPS):
            continue
        if str(name).startswith("_"):
            if name not in values:
                raise InputError(f"The stored config selects a class in {key}. Give that setting again to resume.")
            if values[name] != value:
                log.warning("The stored %s is ignored: a stored file never selects a class.", key)
        elif isinstance(value, dict) and isinstance(values.get(name), dict):
            _apply_stored(values[name], value, given, f"{key}.")
        elif value != values.get(name) and re.search(r"'_target_'|\$\{", repr(value)):
            raise InputError(
                f"The stored config selects a class or a variable in {key}. Give that setting again to resume."
            )
        else:
            values[name] = value
