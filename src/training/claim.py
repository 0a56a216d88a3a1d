"""Choosing a run's folder, and holding it while the run lasts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from pathlib import Path

from ..errors import InputError
from ..storage.run_folder import RunFolder
from .ranks import RUN_FOLDER_VARIABLE, is_main_process
from .signals import Interrupted, StopSignals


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


@contextmanager
def claimed(run: RunFolder, signals: StopSignals, is_new: bool) -> Iterator[None]:
    """Lock the folder. A new run that is refused before it has anything to resume from leaves nothing behind."""
    if is_main_process():
        os.environ[RUN_FOLDER_VARIABLE] = str(run.path.absolute())
    try:
        with run.locked() if is_main_process() else nullcontext():
            signals.install()
            signals.exit_at_once()
            yield
    except InputError:
        if is_new and is_main_process() and not run.last_checkpoint.exists():
            run.discard()
        raise
    except Interrupted as stop:
        signals.exit(stop.number)
        raise
