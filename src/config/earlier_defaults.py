"""The defaults of earlier releases, which the runs and sweeps that those releases began go on with.

When a default changes, raise `USES["defaults"]` in `storage/run_folder.py`, and list the old value here.
"""

from collections.abc import Collection, Mapping
from typing import Any

# By the last version of the defaults in which they held: the values of keys that are newer, or have changed since.
_EARLIER_VALUES: dict[int, dict[str, Any]] = {
    1: {
        "gate.require": "gain",
        "gate.significance": None,
        "encoder.own_prompt": False,
        "data.mining_precision": "auto",
    },
}
_EARLIER_EXPERIMENT_VALUES: dict[int, dict[str, dict[str, Any]]] = {
    1: {"ircp_reference": {"encoder.freeze_token_table": None}},
}


def earlier_values(version: int, choices: Mapping[str, str]) -> dict[str, Any]:
    """The dotted keys whose default was another in `version`, with the values that they had."""
    values: dict[str, Any] = {}
    for last_held in sorted(_EARLIER_VALUES, reverse=True):  # the oldest come last, and win
        if last_held >= version:
            values |= _EARLIER_VALUES[last_held]
            values |= _EARLIER_EXPERIMENT_VALUES.get(last_held, {}).get(choices.get("experiment", ""), {})
    return values


def restore_defaults(values: dict[str, Any], earlier: Mapping[str, Any], given: Collection[str]) -> None:
    """Put `earlier` values in place of today's defaults. What the command line gave stays."""
    for key, value in earlier.items():
        group, name = key.split(".")
        if key not in given and name in (values.get(group) or {}):
            values[group][name] = value


def complete_stored(stored: dict[str, Any], earlier: Mapping[str, Any], today: Mapping[str, Any]) -> None:
    """Add to a stored config the keys that `today` has and its release lacked, so that they cannot change either."""
    for key, value in earlier.items():
        group, name = key.split(".")
        if name in (today.get(group) or {}):
            stored.setdefault(group, {}).setdefault(name, value)
