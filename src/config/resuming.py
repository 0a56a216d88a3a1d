"""The config of a stored run: today's files, under the values of its record. A stored file never selects a class."""

import logging
import re
from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

from omegaconf import DictConfig

from ..errors import InputError
from ..runs.record import LENGTH_SETTINGS, Record, is_same, names_only_bundled_classes, require_extendable
from ..storage.run_folder import RunFolder
from .command_line import CommandLine
from .compose import GROUPS, RunConfig, compose_config, config_of_job, without_missing_values

log = logging.getLogger(__name__)


def with_stored_choices(line: CommandLine, run: RunFolder, needed: Collection[str] = GROUPS) -> CommandLine:
    """The command line that composes the run's config afresh. It must be able to give the `needed` groups."""
    stored = Record.read(run)
    if lacking := [group for group in stored.python_only if group in needed]:
        raise InputError(
            f"nearkin.fit began the run in {run.path}, and only Python can give its {lacking[0]} again. Call fit as "
            "before, with resume=True, or score the task with Lightning's Trainer.validate."
        )
    if not all(group in GROUPS and re.fullmatch(r"[\w/,\[\]-]+", str(name)) for group, name in stored.choices.items()):
        raise InputError(f"{run.path} has a damaged list of choices. Restore its nearkin.json.")
    groups = [f"{group}={name}" for group, name in stored.choices.items() if group not in line.keys]
    return replace(line, overrides=[*groups, *line.overrides])


def resumed_config(run: RunFolder, composed: DictConfig, given: set[str], is_extended: bool) -> RunConfig:
    """`composed` with the stored values, except for the keys that are `given`, which must not change the recipe.

    A new run that extends a finished one may change its length.
    """
    if is_extended:
        require_extendable(run)
    config = config_of_job(without_missing_values(composed))
    if "trainer" in given:
        given = given - {"trainer"} | {"trainer.devices", "trainer.strategy", "trainer.num_nodes"}
    stored = _lay_stored_over(config, run, given, replaceable=("logger", "callbacks"))
    changed = [key for key in stored.changes(config.values, given) if _is_given(key, given)]
    if changed := [key for key in changed if not (is_extended and key in LENGTH_SETTINGS)]:
        remedy = "Leave it out, or start a new run."
        if changed[0] in LENGTH_SETTINGS:
            remedy = "Leave it out. Once the run has finished, give it with a new output_dir to extend the run."
        raise InputError(f"{changed[0]} cannot change when a run is resumed. {remedy}")
    if is_extended:
        config.extends, config.warnings = run, ()
        if "trainer.max_epochs" in given and "trainer.max_steps" not in given:
            config.values["trainer"]["max_steps"] = None  # or a stored one would take the place of the epochs
    return config


def config_with_overrides(run: RunFolder, line: CommandLine) -> RunConfig:
    """The run's config for scoring, in which anything may change."""
    config = compose_config(with_stored_choices(line, run, needed=("task", "data")), run)
    _lay_stored_over(config, run, line.keys, replaceable=GROUPS)
    return config


def _lay_stored_over(config: RunConfig, run: RunFolder, given: set[str], replaceable: Collection[str]) -> Record:
    """A new choice in one of the `replaceable` groups takes the place of all that is stored under it."""
    stored = Record.read(run, like=config.values)
    config.uses, values = stored.uses, deepcopy(stored.values)
    for group in stored.python_only:  # the bundled class stands in, with those settings that it has too
        known = config.values.get(group) or {}
        values[group] = {key: value for key, value in values.get(group, {}).items() if key in known and key[0] != "_"}
    for group in {"loss", "optimizer"} - {key.partition(".")[0] for key in given}:
        if names_only_bundled_classes(group, values.get(group)):
            config.values[group] = values.pop(group)
    _apply_stored(config.values, values, {key for key in given if key in replaceable or key not in GROUPS}, "")
    return stored


def _is_given(key: str, given: set[str]) -> bool:
    return bool(given & {key, key.partition(".")[0]}) or any(each.startswith(f"{key}.") for each in given)


def _apply_stored(values: dict[str, Any], stored: Mapping[str, Any], given: set[str], prefix: str) -> None:
    for name, value in stored.items():
        key = f"{prefix}{name}"
        if key in given:
            continue
        if str(name).startswith("_"):
            if name not in values:
                raise InputError(f"The stored config selects a class in {key}. Give that setting again to resume.")
            if not is_same(key, value, values[name]):
                log.warning("The stored %s is ignored: a stored file never selects a class.", key)
        elif isinstance(value, dict) and isinstance(values.get(name), dict):
            _apply_stored(values[name], value, given, f"{key}.")
        elif value is None and any(each.startswith(f"{key}.") for each in given):
            continue  # an override has begun a mapping here
        elif value != values.get(name) and re.search(r"'_target_'|\$\{", repr(value)):
            raise InputError(
                f"The stored config selects a class or a variable in {key}. Give that setting again to resume."
            )
        else:
            values[name] = value
