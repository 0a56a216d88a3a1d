"""One job of a sweep or a search: a run in a folder that is named by its overrides."""

import gc
import logging
import re
import time
import traceback
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xxhash
from hydra.core.hydra_config import HydraConfig
from hydra.utils import get_class
from omegaconf import DictConfig, OmegaConf

from ..errors import InputError, RunError
from ..runs.record import Record, flatten
from ..storage.run_folder import RunFolder
from ..storage.sweep_folder import SweepFolder
from ..studies.settings import Setting
from ..training.signals import StopSignals, is_main_process
from .command_line import key_of, parse
from .compose import RunConfig, announce_output_dir, config_of_job, make_importable
from .entry import run_config

log = logging.getLogger(__name__)

ADVICE = "The same command, with output_dir={}, continues the sweep."


@dataclass(frozen=True)
class Launch:
    """One use of a sweep's command. Each job is sent this, and may run on another machine."""

    folder: SweepFolder
    swept_keys: list[str]
    seeds: list[str]  # if they are swept
    config_dir: Path | None
    uses: dict[str, int]
    is_search: bool = False
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    began: float = field(default_factory=time.time)

    def has_done(self, setting: Setting) -> bool:
        """Whether no job of this launch is still to come for the setting."""
        own = [job for job in setting.jobs if job.launch == self.id]
        ended = {job.overrides.get("seed") for job in setting.jobs if job.result or job in own}
        if any(job.status == "unfinished" for job in own):
            return False
        return ended >= set(self.seeds)

    @property
    def exit_status(self) -> int:
        statuses = {job["status"] for job in self.folder.jobs() if job["launch"] == self.id}
        return 0 if "shipped" in statuses else 1 if "lost" in statuses else 2 if statuses == {"refused"} else 3


def run_job(composed: DictConfig, launch: Launch, kind_of_signals: type[StopSignals]) -> dict[str, Any]:
    """The job's record, with its result, which is None if it did not finish or this process only helps."""
    make_importable(launch.config_dir)
    about, sweep = HydraConfig.get(), launch.folder
    is_submitted = "submitit" in about.launcher._target_
    _require_right_direction(composed, about.sweeper)
    keys = {*launch.swept_keys, *map(key_of, about.sweeper.get("params") or {})}
    overrides = {key_of(each): _shown(each) for each in sorted(about.overrides.task) if key_of(each) in keys}
    name = _folder_name(overrides)
    run, signals = RunFolder(sweep.path / name), StopSignals() if is_submitted else kind_of_signals()
    signals.advice = ADVICE.format(sweep.path)
    if is_submitted:
        signals.take_over_requeue()

    def record(status: str, error: str = "", result: dict[str, Any] | None = None) -> dict[str, Any]:
        if is_main_process():
            place = [launch.began, 0 if OmegaConf.is_missing(about.job, "num") else about.job.num]
            sweep.record(name, overrides, status, error, launch.id, place)
            if status != "unfinished" and composed.checkpoint.keep == "best":
                from ..studies.pruning import keep_best  # only now, since it imports torch

                keep_best(sweep, launch.has_done, shipped_first=launch.is_search)
        return {"job": name, "result": result}

    log.info("Job %s", name)
    earlier = sweep.job(name)
    if launch.is_search and earlier and earlier["status"] == "failed" and not earlier["result"]:
        log.info("It has failed before, and later trials were drawn with that in mind.")
        return record("failed", earlier["error"])
    try:
        announce_output_dir(run)
        config, given = config_of_job(composed), set(map(key_of, about.overrides.task))
        trainer = config.values["trainer"]
        if not is_submitted and (trainer["devices"] != 1 or trainer["strategy"] != "auto"):
            raise InputError("A local sweep uses one device a job. Leave out trainer=ddp and trainer.devices.")
        config.join(launch.uses, given)
        if run.exists and (changed := _changes(run, config, given)):
            raise InputError(f"{run.path} holds a run with another {changed[0]}. Name a new output_dir.")
        config.fingerprints = _fingerprints_of_its_files(sweep, config)
        record("unfinished")
        run_config(run, config, not run.exists, signals)
    except Exception as error:  # one job's failure must not stop the others
        explained = isinstance(error, InputError | RunError)
        log.error("%s", error if explained else traceback.format_exc())
        return record("refused" if isinstance(error, InputError) else "failed", str(error))
    finally:
        gc.collect()
    if not is_main_process():
        return {"job": name, "result": None}
    result = run.result()
    outcome = record("shipped" if result["shipped"] else "lost", result=result)
    if signals.received:
        signals.exit(signals.received)
    return outcome


def _require_right_direction(composed: DictConfig, sweeper: DictConfig) -> None:
    """Hydra's Optuna plugin minimises unless it is told otherwise, and would name the worst trial."""
    if "optuna" in sweeper.get("_target_", ""):
        task_class: Any = get_class(composed.task._target_)
        rises = task_class.rises(composed.task.metric) if composed.task.metric else task_class.higher_is_better
        right = "maximize" if rises else "minimize"
        if right not in str(sweeper.direction):
            raise InputError(f"This search seeks the worst model. Set hydra.sweeper.direction={right}.")


def _changes(run: RunFolder, config: RunConfig, given: set[str]) -> list[str]:
    """The settings in which a job differs from the run that is in its folder."""
    stored = Record.read(run, like=config.values)
    changed = stored.changes(config.values, given)
    if run.finished:  # it reads no data, so no fingerprint would show that the sweep now names other files
        old, new = flatten(stored.values), flatten(config.values)
        about_data = [key for key in old if key.startswith(("data.", "data_sets.")) and key != "data.num_workers"]
        changed += [key for key in about_data if old[key] != new.get(key)]
    return changed


def _fingerprints_of_its_files(sweep: SweepFolder, config: RunConfig) -> dict[str, str] | None:
    """As they were for an earlier job with the same data settings, so that a file which has changed is refused."""
    for job in (job for job in sweep.jobs() if job["result"]):
        earlier = RunFolder(sweep.path / job["job"]).settings()
        if all(earlier.get(section) == config.values.get(section) for section in ("data", "data_sets")):
            return job["result"]["data"]["fingerprints"]
    return None


def _shown(override: str) -> str:
    value = parse(override).value()
    return value if isinstance(value, str) else override.partition("=")[2]


def _folder_name(overrides: dict[str, str]) -> str:
    name = ",".join(f"{key}={value}" for key, value in overrides.items()) or "job"
    safe = re.sub(r"[^\w.,=+-]", "_", name)
    if safe == name and len(name.encode()) <= 150:
        return name
    return f"{safe[:60]}-{xxhash.xxh32_hexdigest(name.encode())}"
