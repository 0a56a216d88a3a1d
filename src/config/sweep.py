"""Sweeps: Hydra makes the jobs, and each is a run in a folder named by its overrides."""

import gc
import logging
import math
import os
import re
import sys
import traceback
import uuid
from collections.abc import Callable
from pathlib import Path

import hydra
import xxhash
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from ..errors import InputError, RunError
from ..storage.atomic import require_unused
from ..storage.run_folder import RunFolder
from ..storage.sweep_folder import SweepFolder
from ..training.ranks import is_main_process
from ..training.signals import StopSignals
from .command_line import CommandLine, key_of, parse, quoted
from .compose import RunConfig, explain_config_errors, make_importable, plain_config, recipe_changes, stored_values
from .launch import train_in, unused_folder
from .slurm import gpus_to_ask_for

log = logging.getLogger(__name__)

_ADVICE = "The same command, with output_dir={}, continues the sweep."


def launch_through_hydra(line: CommandLine, signals: StopSignals, set_up_job: Callable[[], None]) -> int:
    """A sweep, or one of Hydra's flags that print and train nothing."""
    if line.value_of("resume"):
        raise InputError("resume= continues one run. To continue a sweep, give the same command again.")
    sweep = SweepFolder(Path(line.value_of("output_dir") or unused_folder(Path("sweeps", "sweep"))).absolute())
    if line.multirun and not sweep.exists:
        require_unused(sweep.path)
    swept = [key_of(override) for override in line.overrides if parse(override).is_sweep_override()]
    signals.advice = _ADVICE.format(sweep.path)
    config_dir, launch, defaults_version = line.config_dir, uuid.uuid4().hex, sweep.defaults_version()

    def job(composed: DictConfig) -> float:
        set_up_job()
        return _run_job(composed, sweep, swept, config_dir, launch, defaults_version)

    arguments = [*line.flags, *(["--config-dir", str(config_dir)] if config_dir else [])]
    if line.multirun:
        arguments += ["--multirun", f"hydra.sweep.dir={quoted(str(sweep.hydra_folder))}"]
    os.environ["HYDRA_FULL_ERROR"] = "1"
    typed = sys.argv
    try:
        signals.exit_at_once()
        with explain_config_errors(line):
            sys.argv = [typed[0], *arguments, *line.overrides, *gpus_to_ask_for(line)]
            hydra.main("pkg://nearkin.conf", "config", version_base="1.3")(job)()
    finally:
        sys.argv = typed
    if line.flags:
        return 0
    from ..reports.sweep import summarise_sweep

    summarise_sweep(sweep)
    statuses = {job["status"] for job in sweep.jobs() if job["launch"] == launch}
    return 0 if "shipped" in statuses else 1 if "lost" in statuses else 2 if statuses == {"refused"} else 3


def _run_job(
    composed: DictConfig,
    sweep: SweepFolder,
    swept: list[str],
    config_dir: Path | None,
    launch: str,
    defaults_version: int,
) -> float:
    """The job's dev metric, for sweepers that adapt. It may run on another machine."""
    make_importable(config_dir)
    about = HydraConfig.get()
    keys = {*swept, *map(key_of, about.sweeper.get("params") or {})}
    overrides = {key_of(each): _shown(each) for each in sorted(about.overrides.task) if key_of(each) in keys}
    name = _folder_name(overrides)
    run, signals = RunFolder(sweep.path / name), StopSignals()
    signals.advice = _ADVICE.format(sweep.path)
    signals.take_over_requeue()

    def record(status: str, error: str = "") -> None:
        if is_main_process():
            sweep.record(name, overrides, status, error, launch)

    log.info("Job %s", name)
    try:
        config = plain_config(composed, about.runtime.choices, about.overrides.task)
        trainer = config.values["trainer"]
        if "submitit" not in about.launcher._target_ and (trainer["devices"] != 1 or trainer["strategy"] != "auto"):
            raise InputError("A local sweep uses one device a job. Leave out trainer=ddp and trainer.devices.")
        config.use_defaults(defaults_version, set(map(key_of, about.overrides.task)))
        if run.exists and (changed := _changes(run, config)):
            raise InputError(f"{run.path} holds a run with another {changed[0]}. Name a new output_dir.")
        record("unfinished")
        result = train_in(run, config, signals, is_new=not run.exists)
    except Exception as error:  # one job's failure must not stop the others
        explained = isinstance(error, InputError | RunError)
        log.error("%s", error if explained else traceback.format_exc())
        record("refused" if isinstance(error, InputError) else "failed", str(error))
        return math.nan
    finally:
        gc.collect()
    if result is None:
        return math.nan
    record("shipped" if result["shipped"] else "lost")
    if signals.received:
        signals.exit(signals.received)
    return result["best"]


def _changes(run: RunFolder, config: RunConfig) -> list[str]:
    """The settings in which a job differs from the run that is in its folder."""
    stored = stored_values(run, config)
    # A finished job reads no data, so no fingerprint would show that the sweep now names other files.
    data = stored["data"] if run.finished else {}
    return recipe_changes(stored, config.values) or [
        f"data.{key}" for key, value in data.items() if key != "num_workers" and value != config.values["data"].get(key)
    ]


def _shown(override: str) -> str:
    value = parse(override).value()
    return value if isinstance(value, str) else override.partition("=")[2]


def _folder_name(overrides: dict[str, str]) -> str:
    name = ",".join(f"{key}={value}" for key, value in overrides.items()) or "job"
    safe = re.sub(r"[^\w.,=+-]", "_", name)
    if safe == name and len(name.encode()) <= 150:
        return name
    return f"{safe[:60]}-{xxhash.xxh32_hexdigest(name.encode())}"
