"""Sweeps: Hydra makes the jobs of a grid, and Optuna those of a search."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from ..errors import InputError, require_extra
from ..runs.result import trained_metric
from ..runs.starting import unused_folder
from ..storage.atomic import require_unused
from ..storage.sweep_folder import SweepFolder
from ..training.signals import StopSignals
from .command_line import CommandLine, key_of, parse, quoted, read_command_line
from .compose import GROUPS, compose_with_hydra_settings, explain_config_errors
from .entry import call_hydra
from .sweep_job import ADVICE, Launch, run_job

log = logging.getLogger(__name__)

_AS_ONE_RUN = ["hydra.mode=RUN"]  # whatever the search's file says
_GPUS_FOR_AUTO = 2  # the fewest that `trainer=ddp` can use
_COUNTS = ("hydra.launcher.gpus_per_node", "hydra.launcher.tasks_per_node")


def run_sweep(line: CommandLine, signals: StopSignals, set_up_job: Callable[[], None]) -> Launch:
    if line.value_of("resume"):
        raise InputError("resume= continues one run. To continue a sweep, give the same command again.")
    sweep = SweepFolder(Path(line.value_of("output_dir") or unused_folder(Path("sweeps", "sweep"))).absolute())
    if not sweep.exists:
        require_unused(sweep.path)
    search = search_settings(line)
    if search is not None:
        in_file = [f"{key}={value}" for key, value in search["params"].items() if key_of(key) not in line.keys]
        line = replace(line, overrides=[*line.overrides, *read_command_line(["-m", *in_file]).overrides])
    # The last key varies fastest. So each setting is complete before the next begins, and can be judged.
    line = replace(line, overrides=sorted(line.overrides, key=lambda override: key_of(override) == "seed"))
    swept = {key_of(each): parse(each) for each in line.overrides if parse(each).is_sweep_override()}
    seeds = list(swept["seed"].sweep_string_iterator()) if search is None and _is_listed(swept.get("seed")) else []
    launch = Launch(sweep, list(swept), seeds, line.config_dir, sweep.uses(), is_search=search is not None)
    signals.advice, kind_of_signals = ADVICE.format(sweep.path), type(signals)
    signals.exit_at_once()
    from ..studies.summary import summarise_sweep

    if search is None:

        def job(composed: DictConfig) -> float:
            """Returns the dev metric, for Hydra's sweepers that adapt."""
            set_up_job()
            result = run_job(composed, launch, kind_of_signals)["result"]
            return trained_metric(result) if result else math.nan

        with explain_config_errors(line):
            added = [f"hydra.sweep.dir={quoted(str(sweep.hydra_folder))}", *gpus_to_ask_for(line)]
        call_hydra(line, job, [each for each in added if key_of(each) not in line.keys])
        summarise_sweep(sweep)
        return launch

    require_extra("optuna", "hparams_search=optuna")
    from .search import name_best_trial, run_search

    def run_trial(trial: CommandLine) -> dict[str, Any]:
        records = []
        call_hydra(trial, lambda composed: records.append(run_job(composed, launch, kind_of_signals)), _AS_ONE_RUN)
        return records[0]

    trials = run_search(line, search, sweep, run_trial)
    summarise_sweep(sweep)
    name_best_trial(trials, sweep)
    return launch


def _is_listed(override: Any) -> bool:
    return override is not None and override.is_discrete_sweep()


def search_settings(line: CommandLine) -> dict[str, Any] | None:
    """`hydra.sweeper`, if the sweep is a search that nearkin runs."""
    if "hparams_search" not in line.keys and line.config_name == "config" and "experiment" not in line.keys:
        return None
    chosen = [each for each in line.overrides if not parse(each).is_sweep_override()]
    chosen = [
        each for each in chosen if key_of(each) in (*GROUPS, "hparams_search") or key_of(each).startswith("hydra")
    ]
    with explain_config_errors(replace(line, overrides=chosen)):
        about = compose_with_hydra_settings(chosen, line.config_dir, line.config_name).hydra
        if "is_nearkins" not in about.sweeper:
            return None
        if not about.launcher._target_.endswith("BasicLauncher"):
            raise InputError("A search runs its trials in turn. Leave out hydra/launcher, and submit it as one job.")
        return OmegaConf.to_container(about.sweeper, resolve=True, throw_on_missing=True)  # type: ignore[return-value]


def gpus_to_ask_for(line: CommandLine) -> list[str]:
    """Overrides for the launcher. `auto` means every GPU that the job is given, so SLURM still needs a count."""
    if line.value_of("hydra/launcher") != "slurm":
        return []
    try:
        fixed = [override for override in line.overrides if not parse(override).is_sweep_override()]
        devices = compose_with_hydra_settings(fixed, line.config_dir, line.config_name).trainer.devices
    except HydraException:  # a key of a swept task is unknown until the jobs are made
        fixed = [override for override in fixed if key_of(override).partition(".")[0] == "trainer"]
        devices = compose_with_hydra_settings(fixed, line.config_dir, line.config_name).trainer.devices
    if isinstance(devices, int) and devices > 0:
        return []
    count = line.value_of(_COUNTS[0]) or line.value_of(_COUNTS[1])
    if count is None and OmegaConf.is_list(devices):
        count = str(len(devices))
    if count is None:
        count = str(_GPUS_FOR_AUTO)
        log.info("Each job asks SLURM for %s GPUs a node. Set trainer.devices for another number.", count)
    return [f"{key}={count}" for key in _COUNTS if line.value_of(key) is None]
