"""Sweeps: Hydra makes the jobs, and each is a run in a folder named by its overrides."""

import gc
import logging
import math
import re
import traceback
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import xxhash
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from ..errors import InputError, RunError
from ..storage.atomic import require_unused
from ..storage.run_folder import RunFolder
from ..storage.sweep_folder import SweepFolder
from ..training.claim import unused_folder
from ..training.ranks import is_main_process
from ..training.signals import StopSignals
from .command_line import CommandLine, key_of, parse, quoted
from .compose import RunConfig, config_of_job, explain_config_errors, make_importable
from .entry import call_hydra
from .job import announce_output_dir, train_in
from .resuming import recipe_changes, stored_values
from .slurm import gpus_to_ask_for

log = logging.getLogger(__name__)

_ADVICE = "The same command, with output_dir={}, continues the sweep."


@dataclass(frozen=True)
class Launch:
    """One use of a sweep's command. Each job is sent this, and may run on another machine."""

    folder: SweepFolder
    swept_keys: list[str]
    config_dir: Path | None
    defaults_version: int
    id: str

    @property
    def exit_status(self) -> int:
        statuses = {job["status"] for job in self.folder.jobs() if job["launch"] == self.id}
        return 0 if "shipped" in statuses else 1 if "lost" in statuses else 2 if statuses == {"refused"} else 3


def run_sweep(line: CommandLine, signals: StopSignals, set_up_job: Callable[[], None]) -> Launch:
    if line.value_of("resume"):
        raise InputError("resume= continues one run. To continue a sweep, give the same command again.")
    sweep = SweepFolder(Path(line.value_of("output_dir") or unused_folder(Path("sweeps", "sweep"))).absolute())
    if not sweep.exists:
        require_unused(sweep.path)
    swept = [key_of(override) for override in line.overrides if parse(override).is_sweep_override()]
    launch = Launch(sweep, swept, line.config_dir, sweep.defaults_version(), uuid.uuid4().hex)
    signals.advice, kind_of_signals = _ADVICE.format(sweep.path), type(signals)

    def job(composed: DictConfig) -> float:
        set_up_job()
        return _run_job(composed, launch, kind_of_signals)

    signals.exit_at_once()
    with explain_config_errors(line):
        added = [f"hydra.sweep.dir={quoted(str(sweep.hydra_folder))}", *gpus_to_ask_for(line)]
    call_hydra(line, job, [each for each in added if key_of(each) not in line.keys])
    from ..reports.sweep import summarise_sweep

    summarise_sweep(sweep)
    return launch


def _run_job(composed: DictConfig, launch: Launch, kind_of_signals: type[StopSignals]) -> float:
    """The job's dev metric, for sweepers that adapt."""
    make_importable(launch.config_dir)
    about, sweep = HydraConfig.get(), launch.folder
    is_submitted = "submitit" in about.launcher._target_
    keys = {*launch.swept_keys, *map(key_of, about.sweeper.get("params") or {})}
    overrides = {key_of(each): _shown(each) for each in sorted(about.overrides.task) if key_of(each) in keys}
    name = _folder_name(overrides)
    run, signals = RunFolder(sweep.path / name), StopSignals() if is_submitted else kind_of_signals()
    signals.advice = _ADVICE.format(sweep.path)
    if is_submitted:
        signals.take_over_requeue()

    def record(status: str, error: str = "") -> None:
        if is_main_process():
            sweep.record(name, overrides, status, error, launch.id)

    log.info("Job %s", name)
    try:
        announce_output_dir(run)
        config = config_of_job(composed)
        trainer = config.values["trainer"]
        if not is_submitted and (trainer["devices"] != 1 or trainer["strategy"] != "auto"):
            raise InputError("A local sweep uses one device a job. Leave out trainer=ddp and trainer.devices.")
        config.use_defaults(launch.defaults_version, set(map(key_of, about.overrides.task)))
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
