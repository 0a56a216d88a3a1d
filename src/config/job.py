"""What every Hydra job does, alone or in a sweep: store its config in its run folder, then train there."""

import logging
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import read_write

from ..storage.run_folder import RunFolder
from ..training.claim import claimed
from ..training.ranks import is_main_process
from ..training.signals import StopSignals
from .compose import RunConfig

log = logging.getLogger(__name__)


def announce_output_dir(run: RunFolder) -> None:
    """Make `${hydra:runtime.output_dir}` the run's folder. Hydra may not create it, as it must appear whole."""
    runtime: Any = HydraConfig.get().runtime
    with read_write(runtime):
        runtime.output_dir = str(run.path.absolute()).replace("${", "\\${")


def train_in(run: RunFolder, config: RunConfig, signals: StopSignals, is_new: bool) -> dict[str, Any] | None:
    """The run's result, or None in a process that only helps."""
    if not is_new and run.finished:
        log.info("The run in %s has finished already.", run.path)
        return run.result()
    if is_new and is_main_process():
        config.values["output_dir"] = str(run.path)
        config.store_in(run)
        for warning in config.warnings:
            log.warning("%s", warning)
    with claimed(run, signals, is_new):
        # Only now, since importing the training stack takes seconds.
        from ..training.run import run_gated
        from .objects import build_recipe

        return run_gated(build_recipe(config, run), run, signals)
