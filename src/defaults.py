"""The defaults in `conf/`, for constructors, so that Python and the command line share one statement of each."""

from importlib.resources import files
from typing import Any

import yaml


def defaults_of(config: str, section: str | None = None) -> dict[str, Any]:
    """The values that one bundled YAML file states, or one section of it. Hydra is not needed for that.

    Write a float there with a point, as in 1.0e-4. To YAML 1.1, which this reads, 1e-4 is text.

    >>> defaults_of("task/jisr_align", "task")["temperature"]
    0.05
    """
    values = yaml.safe_load(files("nearkin.conf").joinpath(f"{config}.yaml").read_text(encoding="utf-8"))
    return values[section] if section else values
