"""Composing a run's config as plain values."""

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
from hydra import compose, initialize_config_dir, initialize_config_module
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf, read_write
from omegaconf.errors import OmegaConfBaseException

from ..defaults import defaults_of
from ..errors import InputError
from ..storage.migrations import earlier_values, restore_defaults, restore_layer
from ..storage.run_folder import USES, RunFolder
from ..training.extending import extension_fields
from ..training.resumable import DATA_PATHS, PATH_SETTINGS
from .bundled import PACKAGE, bundled_configs
from .command_line import CommandLine, key_of, parse, quoted

log = logging.getLogger(__name__)

GROUPS = ("task", "experiment", "data", "encoder", "loss", "optimizer", "trainer", "logger", "callbacks", "debug")
_FREE_KEYS = ("note", "tags")  # for the reader of config.yaml, and of a logger's page
_NO_TASK = "No task is named. Add task=jisr_align, task=execution_stage1, task=execution_stage2 or task=ircp."


def _unless_named(layer: int | None, *, _parent_: DictConfig) -> int | None:
    """The default encoder's layer, for `conf/encoder/multilingual.yaml`."""
    return layer if _is_written_with(_parent_, "name", "recipe.encoder_name") else None


def _is_written_with(section: Any, key: str, text: str) -> bool:
    unresolved: Any = OmegaConf.to_container(section or OmegaConf.create())
    return text in str(unresolved.get(key))


OmegaConf.register_new_resolver("unless_named", _unless_named, replace=True)


@dataclass
class RunConfig:
    values: dict[str, Any]
    choices: dict[str, str]  # the file chosen in each group
    defaults_version: int = USES["defaults"]
    warnings: Sequence[str] = ()  # the recipe's own, for a new run
    extends: RunFolder | None = None  # the finished run that a new one goes on from
    has_default_layer: bool = False  # whether neither a recipe nor the user chose `encoder.layer`
    unread: Sequence[str] = ()  # keys that nothing would read, which a new run is refused for

    def to_yaml(self) -> str:
        return OmegaConf.to_yaml(self.values)

    def use_defaults(self, version: int, given: Collection[str]) -> None:
        """Take an earlier release's defaults, except for the keys that the command line has `given`."""
        self.defaults_version = version
        restore_defaults(self.values, earlier_values(version, self.choices), given)
        if self.has_default_layer:
            restore_layer(self.values, version, self.choices)

    def store_in(self, run: RunFolder) -> None:
        if self.unread:
            raise InputError(
                f"Nothing reads the setting {self.unread[0]}. --cfg job lists those that exist, and +note=TEXT stores "
                "a remark."
            )
        uses = USES | {"defaults": self.defaults_version}
        fields: dict[str, Any] = {"uses": uses, "last_setting": list(flatten(self.values))[-1]}
        if self.extends is not None:
            fields |= {"uses": self.extends.uses(), **extension_fields(self.extends)}
        run.create(self.choices, self.to_yaml(), **fields)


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
        raise InputError(_unknown_key(line) or " ".join(str(error).split())) from error


def _unknown_key(line: CommandLine) -> str | None:
    """The message for the first override whose key the chosen groups lack, if there is one."""
    groups = [
        each
        for each in line.overrides
        if key_of(each) in (*GROUPS, "hparams_search") and not parse(each).is_sweep_override()
    ]
    try:
        composed = compose_with_hydra_settings(groups, line.config_dir, line.config_name)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError):
        return None
    known = flatten(OmegaConf.to_container(composed))  # type: ignore[arg-type]
    added = [key_of(each) for each in line.overrides if each.startswith("+")]
    for key in map(key_of, line.overrides):
        is_group = key in (*GROUPS, "hparams_search") or "/" in key
        if is_group or any(_is_within(name, key) for name in known) or any(_is_within(key, name) for name in added):
            continue
        if "task._target_" not in known and key.partition(".")[0] in GROUPS:
            return _NO_TASK
        close = difflib.get_close_matches(key, [*GROUPS, *(name for name in known if not name.startswith("hydra"))], 1)
        hint = f"Did you mean {close[0]}? " if close else ""
        remedy = "--cfg job lists them all; Lightning's other trainer keys need a leading +."
        return f"There is no setting {key}. {hint}{remedy}"
    return None


def _is_within(key: str, section: str) -> bool:
    return f"{key}.".startswith(f"{section}.")


def compose_with_hydra_settings(overrides: list[str], config_dir: Path | None, name: str = "config") -> DictConfig:
    search = [f"hydra.searchpath=[{quoted(f'file://{config_dir}')}]"] if config_dir else []
    is_users_own = (
        config_dir is not None and (config_dir / f"{name.removesuffix('.yaml')}.yaml").is_file() and name != "config"
    )
    with own_hydra(), bundled_configs(config_dir) as bundled:
        if is_users_own:
            with initialize_config_dir(str(config_dir), version_base="1.3"):
                return compose(name, ["hydra.searchpath=[pkg://nearkin.conf]", *overrides], return_hydra_config=True)
        initialize: Any = initialize_config_module if bundled == PACKAGE else initialize_config_dir
        with initialize(bundled.removeprefix("pkg://"), version_base="1.3"):
            return compose(name, [*search, *overrides], return_hydra_config=True)


@contextmanager
def own_hydra() -> Iterator[None]:
    """Hydra keeps its state in singletons. Set aside those of a caller who is a Hydra application too."""
    application, config = GlobalHydra.instance().hydra, HydraConfig.instance().cfg
    GlobalHydra.instance().clear()
    try:
        yield
    finally:
        GlobalHydra.instance().hydra, HydraConfig.instance().cfg = application, config


@contextmanager
def hydras_resolver(composed: DictConfig, run: RunFolder) -> Iterator[None]:
    """Outside a job, let `${hydra:...}` resolve as it did in the run's."""
    with own_hydra():
        with read_write(composed.hydra.runtime):
            composed.hydra.runtime.output_dir = str(run.path.absolute()).replace("${", "\\${")
        HydraConfig.instance().set_config(composed)
        yield


def compose_config(line: CommandLine) -> RunConfig:
    """The config that a command line would train with, for looking at. Nothing is run."""
    with explain_config_errors(line):
        composed = compose_with_hydra_settings(line.overrides, line.config_dir, line.config_name)
        return plain_config(composed, composed.hydra.runtime.choices, line.overrides)


def config_of_job(composed: DictConfig) -> RunConfig:
    """The config that Hydra has handed to the running job."""
    about = HydraConfig.get()
    try:
        return plain_config(composed, about.runtime.choices, about.overrides.task)
    except OmegaConfBaseException as error:
        raise InputError(" ".join(str(error).split())) from error


def plain_config(composed: DictConfig, choices: Mapping[str, Any], overrides: Sequence[str]) -> RunConfig:
    # Hydra does not record a choice of several files, as in loss=[cosine,triplet].
    lists = {key_of(each): each.partition("=")[2].replace(" ", "") for each in overrides if "=[" in each}
    choices = {**choices, **lists}
    if choices.get("task") is None:
        raise InputError(_NO_TASK)
    own = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
    values: Any = OmegaConf.to_container(own, resolve=True, throw_on_missing=True)
    as_written = str(OmegaConf.to_container(own))
    recipe, given = values.pop("recipe", {}), set(map(key_of, overrides))
    if choices["task"] not in (suited := recipe.get("tasks", [choices["task"]])):
        raise InputError(
            f"experiment={choices['experiment']} is a recipe for {' and '.join(suited)}, not for "
            f"task={choices['task']}. "
            "Drop one of the two."
        )
    for key in PATH_SETTINGS:
        section, name = key.split(".")
        if name in (values.get(section) or {}):
            values[section][name] = _absolute(values[section][name])
    for own in values["data_sets"].values() if isinstance(values.get("data_sets"), dict) else ():
        if isinstance(own, dict):
            own.update({name: _absolute(own[name]) for name in DATA_PATHS if name in own})
    warnings = [
        warning for key, warning in recipe.get("warn_unless_given", {}).items() if not given & {key, key.split(".")[0]}
    ]
    if str(choices.get("loss")).startswith("[") and len(values["loss"]) != len(choices["loss"].split(",")) + 1:
        raise InputError(
            f"loss={choices['loss']} cannot be combined. "
            "Those that can are cosent, cosine, contrastive, pearson and triplet."
        )
    if {"trainer.max_steps", "trainer.max_epochs"} <= given and values["trainer"]["max_steps"] not in (None, -1):
        warnings.append("trainer.max_steps decides the run's length, so trainer.max_epochs has no effect.")
    unread = _unread_keys(values, as_written)
    chosen = {group: choices[group] for group in GROUPS if choices.get(group)}
    has_default_layer = _is_written_with(composed.get("encoder"), "layer", "unless_named")
    return RunConfig(values, chosen, warnings=warnings, has_default_layer=has_default_layer, unread=unread)


def _unread_keys(values: dict[str, Any], as_written: str) -> list[str]:
    """Those outside the groups, whose constructors refuse such keys themselves. An interpolation reads a key too."""
    known = defaults_of("config")
    keys = [key for key in values if key not in (*known, *GROUPS, *_FREE_KEYS)]
    for section in ("gate", "checkpoint", "matryoshka", "distil"):
        keys += [f"{section}.{key}" for key in values.get(section) or {} if key not in known[section]]
    return [key for key in keys if not re.search(rf"\$\{{[^}}]*\b{re.escape(key)}\b", as_written)]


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
