"""The defaults in `conf/`, for constructors, so that Python and the command line share one statement of each."""

from copy import deepcopy
from functools import cache
from importlib.resources import files
from typing import Any

import yaml


def defaults_of(config: str, section: str | None = None) -> dict[str, Any]:
    """The values that one bundled YAML file states, or one section of it. Hydra is not needed for that.

    Write a float there with a point, as in 1.0e-4. To YAML 1.1, which this reads, 1e-4 is text.

    >>> defaults_of("task/jisr_align", "task")["temperature"]
    0.05
    """
    return deepcopy(_read(config)[section] if section else _read(config))


@cache
def _read(config: str) -> dict[str, Any]:
    return yaml.safe_load(files("nearkin.conf").joinpath(f"{config}.yaml").read_text(encoding="utf-8"))


def bundled_files(group: str) -> dict[str, dict[str, Any]]:
    """The values of each file of a config group, by its name."""
    names = sorted(file.name.removesuffix(".yaml") for file in files("nearkin.conf").joinpath(group).iterdir())
    return {name: defaults_of(f"{group}/{name}") for name in names if not name.startswith(".")}
