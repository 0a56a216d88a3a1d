"""The one way into Hydra, for single runs, sweeps and the flags that only print, and what each job does there."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import hydra
from omegaconf import DictConfig

from ..runs.starting import train_in
from ..storage.run_folder import RunFolder
from ..training.signals import StopSignals
from .command_line import CommandLine
from .compose import PACKAGE, RunConfig, explain_config_errors, make_importable, own_hydra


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
        with explain_config_errors(line), own_hydra():
            hydra.main(PACKAGE, version_base="1.3")(with_typed_arguments)()
    finally:
        sys.argv, os.environ["HYDRA_FULL_ERROR"] = typed, full_errors


def run_config(run: RunFolder, config: RunConfig, is_new: bool, signals: StopSignals) -> None:
    def build() -> Any:
        from ..runs.building import Builder  # only now, since importing the training stack takes seconds
        from .objects import instantiated

        return Builder(config, instantiated).recipe(run)

    train_in(run, config, is_new, build, signals)
