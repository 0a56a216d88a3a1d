"""The one way into Hydra, for single runs, for sweeps and for the flags that only print."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import hydra
from omegaconf import DictConfig

from .bundled import bundled_configs
from .command_line import CommandLine
from .compose import explain_config_errors, make_importable, own_hydra


def call_hydra(line: CommandLine, job: Callable[[DictConfig], Any], added: Sequence[str] = ()) -> None:
    """Run `job` under `hydra.main`, which reads its arguments from `sys.argv` alone. `added` are more overrides."""
    make_importable(line.config_dir)
    arguments = [*line.flags, "--config-name", line.config_name]
    arguments += ["--config-dir", str(line.config_dir)] if line.config_dir else []
    arguments += ["--multirun"] if line.multirun else []
    typed, full_errors = sys.argv, os.environ.get("HYDRA_FULL_ERROR", "")

    def with_typed_arguments(composed: DictConfig) -> Any:
        sys.argv = typed  # Lightning starts the other ranks by repeating them
        return job(composed)

    os.environ["HYDRA_FULL_ERROR"] = "1"  # or Hydra would print an error and exit
    sys.argv = [typed[0] if typed else "nearkin", *arguments, *line.overrides, *added]
    try:
        with explain_config_errors(line), own_hydra(), bundled_configs(line.config_dir) as bundled:
            hydra.main(bundled, version_base="1.3")(with_typed_arguments)()
    finally:
        sys.argv, os.environ["HYDRA_FULL_ERROR"] = typed, full_errors
