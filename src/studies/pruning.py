"""`checkpoint.keep=best`: removing the weights of the settings that another has beaten."""

import logging
from collections.abc import Callable

import torch
from filelock import FileLock

from ..storage.atomic import atomic_file
from ..storage.sweep_folder import SweepFolder
from ..storage.weights import read_checkpoint
from .settings import Job, Setting, ranked, settings_by_data

log = logging.getLogger(__name__)


def keep_best(sweep: SweepFolder, is_complete: Callable[[Setting], bool], shipped_first: bool = False) -> None:
    """A setting that waits for a seed may yet win, so it is left alone. So is a run that can still resume."""
    with FileLock(sweep.lock_file):
        for settings in settings_by_data(sweep):
            complete = [setting for setting in ranked(settings) if is_complete(setting)]
            holding = [setting for setting in complete if any(job.run.has_weights for job in setting.finished.values())]
            holding.sort(key=lambda setting: shipped_first and not setting.count("shipped"))
            for setting in complete:
                for job in (job for job in setting.jobs if job.result):
                    if setting not in holding[:1] or not job.run.has_weights:
                        job.run.remove_weights()
                    elif job.run.can_be_extended:
                        _drop_optimiser_state(job)
            for setting in holding[1:]:
                log.info("Removed the weights of %s, since %s is better.", setting.name, holding[0].name)


def _drop_optimiser_state(job: Job) -> None:
    """`last.ckpt` goes whole, unless it holds the only trained weights of a run that shipped nothing."""
    last = job.run.last_checkpoint
    job.run.note(optimiser_removed=True)
    if job.result["best_step"] or job.result["shipped"]:
        last.unlink()
    else:
        with atomic_file(last) as partial:
            torch.save(read_checkpoint(last) | {"optimizer_states": []}, partial)
