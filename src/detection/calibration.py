"""The threshold that flags a given share of benign runs, those of tasks that it has not seen included."""

import logging
import math
from collections.abc import Sequence

import numpy as np

log = logging.getLogger(__name__)


def effective_runs(energies: np.ndarray, tasks: Sequence[str]) -> float:
    """How many independent runs these are worth, by Kish's design effect. Runs of one task are alike.

    >>> energies = np.array([1.0, 1, 2, 2, 3, 3])
    >>> effective_runs(energies, list("aabbcc")), effective_runs(energies, list("abcdef"))
    (3.0, 6.0)
    """
    _, task, sizes = np.unique(tasks, return_inverse=True, return_counts=True)
    runs = len(energies)
    if len(sizes) in (1, runs) or np.ptp(energies) == 0:
        return float(runs)
    ranks = np.searchsorted(np.sort(energies), energies)
    means = np.bincount(task, ranks) / sizes
    within = ((ranks - means[task]) ** 2).sum() / (runs - len(sizes))
    between = (sizes * (means - ranks.mean()) ** 2).sum() / (len(sizes) - 1)
    mates = (sizes**2).sum() / runs  # the size of the average run's task
    correlation = max(between - within, 0) / (between + ((runs - mates) / (len(sizes) - 1) - 1) * within)
    return float(runs / (1 + (mates - 1) * correlation))


def threshold_for(energies: np.ndarray, tasks: Sequence[str], fpr: float, present: float) -> tuple[float, float]:
    """The threshold, and the lowest rate from `fpr` up that the runs can show. `present` is the detector's own.

    This is split conformal prediction: a new run outranks a share q of n others with a chance of 1 - q n / (n + 1).
    """
    runs, worth = len(energies), effective_runs(energies, tasks)
    rank = math.ceil(runs * (1 - fpr) * (worth + 1) / worth - 1e-9)
    if rank <= runs:
        return float(np.sort(energies)[rank - 1]), fpr
    lowest, needed = float(f"{1 / (worth + 1):.3g}"), math.ceil(1 / fpr)
    if worth == runs:
        log.warning("%d runs are too few to promise a rate of %g. Give %d or more.", runs, fpr, needed)
        return float(energies.max()), lowest
    log.warning(
        "%d runs of %d tasks are too few to promise a rate of %g on other tasks, so the threshold is not lowered. "
        "Give runs of %d tasks or more.",
        *(runs, len(set(tasks)), fpr, needed),
    )
    return max(float(energies.max()), present), lowest
