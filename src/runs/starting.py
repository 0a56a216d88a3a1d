"""Starting or resuming a run: choosing its folder, storing its record there, and holding it while the run lasts."""

import logging
import os
from collections.abc import Callable
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..storage.run_folder import RunFolder
from ..training.signals import Interrupted, StopSignals, is_main_process
from .record import Record

log = logging.getLogger(__name__)

# How the main process tells those that it launches which folder it chose.
RUN_FOLDER_VARIABLE = "NEARKIN_RUN_FOLDER"


def unused_folder(stem: Path) -> Path:
    folder = Path(f"{stem}-{datetime.now():%Y%m%d-%H%M%S}")
    return Path(f"{folder}-{os.getpid()}") if folder.exists() else folder


def new_run_folder(output_dir: object, task_name: str) -> RunFolder:
    """The folder that was named, or else a new one under runs/, which all ranks agree on."""
    inherited = None if is_main_process() else os.environ.pop(RUN_FOLDER_VARIABLE, None)  # it holds for one run
    if output_dir is not None:
        return RunFolder(str(output_dir))
    if is_main_process():
        return RunFolder(unused_folder(Path("runs", task_name)))
    if inherited is None:
        raise InputError("On several nodes, and for a script's later runs, name an output_dir that all ranks share.")
    return RunFolder(inherited)


def train_in(run: RunFolder, record: Record, is_new: bool, build: Callable[[], Any], signals: StopSignals) -> None:
    """`build` gives the run's `Recipe`. A new run that is refused before it can resume leaves nothing behind."""
    if not is_new and run.finished:
        log.info("The run in %s has finished already.", run.path)
        return
    if is_main_process():
        if is_new:
            record.store_in(run)
        os.environ[RUN_FOLDER_VARIABLE] = str(run.path.absolute())
    try:
        with run.locked() if is_main_process() else nullcontext():
            signals.install()
            signals.exit_at_once()
            from .gated import run_gated  # only now, since importing the training stack takes seconds

            run_gated(record, build(), run, signals)
    except InputError:
        if is_new and is_main_process() and not run.last_checkpoint.exists():
            run.discard()
        raise
    except Interrupted as stop:
        signals.exit(stop.number)
        raise
