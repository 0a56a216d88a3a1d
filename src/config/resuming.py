"""The config of a run that goes on: today's files, under the values that it stored."""

import logging
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import yaml
from omegaconf import DictConfig, OmegaConf

from ..aliases import current_name
from ..errors import InputError
from ..storage.migrations import complete_stored, earlier_values
from ..storage.run_folder import RunFolder
from ..training.extending import require_extendable
from ..training.resumable import LENGTH_SETTINGS, may_change_on_resume
from .command_line import CommandLine
from .compose import (
    GROUPS,
    RunConfig,
    compose_with_hydra_settings,
    config_of_job,
    explain_config_errors,
    flatten,
    hydras_resolver,
    plain_config,
)

log = logging.getLogger(__name__)

# A new choice in one of these groups takes the place of all that is stored under it.
_REPLACEABLE_GROUPS = ("logger", "callbacks")
_LAST_TASK_SETTING_OF_FORMAT_1 = {
    "jisr_align": "task.aligner",
    "execution_stage1": "task.init_from",
    "execution_stage2": "task.init_from",
    "ircp": "task.use_parent",
}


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


def _as_named_today(key: str, value: Any) -> Any:
    """A class that has moved is still the same class."""
    return current_name(value) if key.endswith("_target_") and isinstance(value, str) else value


def recipe_changes(stored: Mapping[str, Any], values: Mapping[str, Any]) -> list[str]:
    """The stored settings that `values` changes, of those that decide what is learnt."""
    old, new = flatten(stored), flatten(values)
    old, new = ({key: _as_named_today(key, value) for key, value in each.items()} for each in (old, new))
    changed = [key for key in old if old[key] != new.get(key)]
    changed += [key for key in old if old[key] is None and any(name.startswith(f"{key}.") for name in new)]
    return [key for key in changed if not may_change_on_resume(key)]


def with_stored_choices(line: CommandLine, run: RunFolder) -> CommandLine:
    """The command line that composes the run's config afresh."""
    manifest = run.manifest()
    if manifest.get("made_by") == "fit":
        raise InputError(f"nearkin.fit began the run in {run.path}. Call it as before, with resume=True.")
    choices = manifest.get("choices", {})
    if not all(group in GROUPS and re.fullmatch(r"[\w/,\[\]-]+", str(name)) for group, name in choices.items()):
        raise InputError(f"{run.path} has a damaged list of choices. Restore its nearkin.json.")
    groups = [f"{group}={name}" for group, name in choices.items() if group not in line.keys]
    return replace(line, overrides=[*groups, *line.overrides])


def resumed_config(
    run: RunFolder, composed: DictConfig, given: set[str], may_change: Collection[str] = ()
) -> RunConfig:
    """`composed` with the stored values, except for the keys that are `given`, which must not change the recipe."""
    config = config_of_job(_without_missing_values(composed))
    if "trainer" in given:
        given = given - {"trainer"} | {"trainer.devices", "trainer.strategy", "trainer.num_nodes"}
    stored = _lay_stored_over(config, run, given)
    changed = [key for key in recipe_changes(stored, config.values) if _is_given(key, given)]
    changed += added_settings(stored, config.values, given)
    if changed := [key for key in changed if key not in may_change]:
        remedy = "Leave it out, or start a new run."
        if changed[0] in LENGTH_SETTINGS:
            remedy = "Leave it out. Once the run has finished, give it with a new output_dir to extend the run."
        raise InputError(f"{changed[0]} cannot change when a run is resumed. {remedy}")
    return config


def extended_config(run: RunFolder, composed: DictConfig, given: set[str]) -> RunConfig:
    """That of a new run which goes on from a finished one. Its length may change too."""
    require_extendable(run)
    config = resumed_config(run, composed, given, may_change=LENGTH_SETTINGS)
    if "trainer.max_epochs" in given and "trainer.max_steps" not in given:
        config.values["trainer"]["max_steps"] = None  # or a stored one would take the place of the epochs
    config.values["resume"], config.extends, config.warnings = None, run, ()
    return config


def config_with_overrides(run: RunFolder, line: CommandLine) -> RunConfig:
    """The run's config for scoring, in which anything may change."""
    full = with_stored_choices(line, run)
    with explain_config_errors(full):
        composed = _without_missing_values(
            compose_with_hydra_settings(full.overrides, full.config_dir, full.config_name)
        )
        with hydras_resolver(composed, run):
            config = plain_config(composed, composed.hydra.runtime.choices, full.overrides)
    _lay_stored_over(config, run, line.keys, replaceable=GROUPS)
    return config


def _without_missing_values(composed: DictConfig) -> DictConfig:
    """What a recipe asks the user for, the stored config holds."""
    for group in GROUPS:
        settings = composed.get(group) or {}
        for name in [name for name in settings if OmegaConf.is_missing(settings, name)]:
            settings[name] = None
    return composed


def _lay_stored_over(
    config: RunConfig, run: RunFolder, given: set[str], replaceable: Collection[str] = _REPLACEABLE_GROUPS
) -> dict[str, Any]:
    """Returns the stored values. A stored file never selects a class."""
    config.use_defaults(run.uses()["defaults"], given)
    stored = stored_values(run, config)
    _apply_stored(config.values, stored, {key for key in given if key in replaceable or key not in GROUPS}, "")
    return stored


def added_settings(stored: Mapping[str, Any], values: Mapping[str, Any], given: Collection[str]) -> list[str]:
    """The `given` keys that the stored config lacks, of those that decide what is learnt."""
    return [key for key in sorted(set(given) - flatten(stored).keys()) if _is_new_setting(key, values)]


def _is_given(key: str, given: set[str]) -> bool:
    return bool(given & {key, key.partition(".")[0]}) or any(each.startswith(f"{key}.") for each in given)


def _is_new_setting(key: str, values: Mapping[str, Any]) -> bool:
    """Whether an override adds a key that decides what is learnt. A trainer's key, such as a profiler, may come."""
    return key in flatten(values) and not key.startswith("trainer.") and not may_change_on_resume(key)


def _apply_stored(values: dict[str, Any], stored: Mapping[str, Any], given: set[str], prefix: str) -> None:
    for name, value in stored.items():
        key = f"{prefix}{name}"
        if key in given:
            continue
        if str(name).startswith("_"):
            if name not in values:
                raise InputError(f"The stored config selects a class in {key}. Give that setting again to resume.")
            if _as_named_today(key, values[name]) != _as_named_today(key, value):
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
