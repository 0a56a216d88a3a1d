"""Extending a finished run: a new folder begins where it ended, and then resumes as any run does."""

import shutil
from typing import Any

from ..errors import InputError
from ..storage.atomic import atomic_file
from ..storage.run_folder import RunFolder
from .ranks import is_main_process


def require_extendable(run: RunFolder) -> None:
    if not is_main_process():  # a helping rank may be here while the first still exports the earlier run
        return
    if not run.finished:
        raise InputError("A run that has not finished resumes in its own folder. Leave out output_dir.")
    if not (run.last_checkpoint.is_file() and run.best_checkpoint.is_file()):
        raise InputError(f"{run.checkpoints} lacks last.ckpt or best.ckpt, and extending the run needs both.")


def extension_fields(earlier: RunFolder) -> dict[str, Any]:
    """For the new run's manifest. The fingerprints make it refuse other data."""
    extends = {"run": str(earlier.path.absolute()), "step": earlier.result()["steps"]}
    return {"extends": extends, "fingerprints": earlier.manifest().get("fingerprints")}


def take_over(run: RunFolder, planned_steps: int) -> None:
    """If the run extends another, copy that one's curves and checkpoints."""
    if not is_main_process() or (extends := run.manifest().get("extends")) is None:
        return
    if planned_steps <= extends["step"]:
        raise InputError(
            f"The run took {extends['step']} steps, and its extension would end at step {planned_steps}. "
            "Give the whole new length in trainer.max_epochs or trainer.max_steps."
        )
    if not run.last_checkpoint.exists():
        earlier = RunFolder(extends["run"])
        require_extendable(earlier)
        for name in ("metrics_file", "best_checkpoint", "last_checkpoint"):  # the last one marks the copy as whole
            if getattr(earlier, name).is_file():
                with atomic_file(getattr(run, name)) as partial:
                    shutil.copyfile(getattr(earlier, name), partial)
