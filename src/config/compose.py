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
from ..runs.record import Record, flatten, with_absolute_paths
from ..storage.migrations import set_back
from ..storage.run_folder import RunFolder
from .command_line import CommandLine, key_of, parse, quoted

log = logging.getLogger(__name__)

PACKAGE = "pkg://nearkin.conf"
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
class RunConfig(Record):
    """A record that Hydra has composed."""

    warnings: Sequence[str] = ()  # the recipe's own, for a new run
    has_default_layer: bool = False  # whether neither a recipe nor the user chose `encoder.layer`
    unread: Sequence[str] = ()  # keys that nothing would read, which a new run is refused for

    def join(self, uses: dict[str, int], given: Collection[str]) -> None:
        """Take the defaults of the runs that it will be compared with, except for the `given` keys."""
        self.uses = uses
        set_back(self.values, uses, self.choices, given, self.has_default_layer)

    def store_in(self, run: RunFolder) -> None:
        if self.unread:
            raise InputError(
                f"Nothing reads the setting {self.unread[0]}. --cfg job lists those that exist, and +note=TEXT stores "
                "a remark."
            )
        super().store_in(run)
        for warning in self.warnings:
            log.warning("%s", warning)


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
    choices = (each for each in line.overrides if key_of(each) in (*GROUPS, "hparams_search"))
    groups = [each for each in choices if not parse(each).is_sweep_override()]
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
    start: Any = initialize_config_dir if is_users_own else initialize_config_module
    with own_hydra(), start(str(config_dir) if is_users_own else "nearkin.conf", version_base="1.3"):
        search = [f"hydra.searchpath=[{PACKAGE}]"] if is_users_own else search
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


def announce_output_dir(run: RunFolder) -> None:
    """Make `${hydra:runtime.output_dir}` the run's folder. Hydra may not create it, as it must appear whole."""
    runtime: Any = HydraConfig.get().runtime
    with read_write(runtime):
        runtime.output_dir = str(run.path.absolute()).replace("${", "\\${")


def compose_config(line: CommandLine, run: RunFolder | None = None) -> RunConfig:
    """The config that a command line would train with, in `run` if that is given. Nothing is run."""
    with explain_config_errors(line), own_hydra():
        composed = compose_with_hydra_settings(line.overrides, line.config_dir, line.config_name)
        if run is not None:
            HydraConfig.instance().set_config(without_missing_values(composed))
            announce_output_dir(run)
        return plain_config(composed, composed.hydra.runtime.choices, line.overrides)


def without_missing_values(composed: DictConfig) -> DictConfig:
    """What a recipe asks the user for, a stored config holds."""
    for group in GROUPS:
        settings = composed.get(group) or {}
        for name in [name for name in settings if OmegaConf.is_missing(settings, name)]:
            settings[name] = None
    return composed


def config_of_job(composed: DictConfig) -> RunConfig:
    """The config that Hydra has handed to the running job."""
    about = HydraConfig.get()
    with explain_config_errors(CommandLine()):
        return plain_config(composed, about.runtime.choices, about.overrides.task)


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
    return RunConfig(
        with_absolute_paths(values), chosen, warnings=warnings, has_default_layer=has_default_layer, unread=unread
    )


def _unread_keys(values: dict[str, Any], as_written: str) -> list[str]:
    """Those outside the groups, whose constructors refuse such keys themselves. An interpolation reads a key too."""
    known = defaults_of("config")
    keys = [key for key in values if key not in (*known, *GROUPS, *_FREE_KEYS)]
    for section in ("gate", "checkpoint", "matryoshka", "distil"):
        keys += [f"{section}.{key}" for key in values.get(section) or {} if key not in known[section]]
    return [key for key in keys if not re.search(rf"\$\{{[^}}]*\b{re.escape(key)}\b", as_written)]
