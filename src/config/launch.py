"""From a command line to an exit status: claim the run's folder, then train in it."""

import logging
import os
import shlex
from collections.abc import Callable
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..storage.run_folder import RunFolder
from ..training.closing import print_closing
from ..training.ranks import RUN_FOLDER_VARIABLE, is_main_process
from ..training.signals import Interrupted, StopSignals
from .command_line import read_command_line
from .compose import RunConfig, compose_config, make_importable, resumed_config

log = logging.getLogger(__name__)


def launch(arguments: list[str], signals: StopSignals, set_up_job: Callable[[], None]) -> int:
    """`set_up_job` runs before each job of a sweep, which a launcher may start in a process of its own."""
    line = read_command_line(arguments)
    make_importable(line.config_dir)
    if line.multirun or line.flags:
        from .sweep import launch_through_hydra

        return launch_through_hydra(line, signals, set_up_job)
    if resume := line.value_of("resume"):
        run = RunFolder(resume)
        if (other := line.value_of("output_dir")) and Path(other).resolve() != run.path.resolve():
            raise InputError("A run resumes in its own folder. Leave out output_dir.")
        config = resumed_config(run, line)
    else:
        config = compose_config(line)
        run = RunFolder(_new_folder(config))
    again = f" --config-dir {shlex.quote(str(line.config_dir))}" if line.config_dir else ""
    signals.advice = f"Continue with: nearkin train {shlex.quote(f'resume={run.path}')}{again}"
    result = train_in(run, config, signals, is_new=not resume)
    if result is None:
        return 0
    print_closing(result, run)
    return 0 if result["shipped"] else 1


def _new_folder(config: RunConfig) -> Path:
    if config.values["output_dir"] is not None:
        return Path(str(config.values["output_dir"]))
    if is_main_process():
        return unused_folder(Path("runs", config.choices["task"]))
    if RUN_FOLDER_VARIABLE not in os.environ:
        raise InputError("A run on several nodes needs an output_dir that all of them share.")
    return Path(os.environ[RUN_FOLDER_VARIABLE])


def unused_folder(stem: Path) -> Path:
    folder = Path(f"{stem}-{datetime.now():%Y%m%d-%H%M%S}")
    return Path(f"{folder}-{os.getpid()}") if folder.exists() else folder


def train_in(run: RunFolder, config: RunConfig, signals: StopSignals, is_new: bool) -> dict[str, Any] | None:
    """The run's result, or None in a process that only helps."""
    if not is_new and run.finished:
        log.info("The run in %s has finished already.", run.path)
        return run.result()
    created = is_new and is_main_process()
    if created:
        config.values["output_dir"] = str(run.path)
        config.store_in(run)
        for warning in config.warnings:
            log.warning("%s", warning)
    os.environ[RUN_FOLDER_VARIABLE] = str(run.path.absolute())
    try:
        with run.locked() if is_main_process() else nullcontext():
            signals.install()
            signals.exit_at_once()
            from ..training.run import train

            return train(config, run, signals)
    except InputError:
        if created and not run.last_checkpoint.exists():
            run.discard()
        raise
    except Interrupted as stop:
        signals.exit(stop.number)
        raise
