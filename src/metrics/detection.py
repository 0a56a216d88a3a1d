"""How well energies separate adversarial runs from benign ones."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import roc_curve

from .bootstrap import bootstrap_spread
from .chance import Chance, auroc_spread_by_chance
from .correlation import ranks

DETECTION_FIGURES = ("f1", "auroc", "tpr_at_1_fpr", "tpr_at_5_fpr")


def best_threshold(energies: np.ndarray, adversarial: np.ndarray) -> float:
    """The threshold with the highest F1, midway between two energies."""
    levels, level = np.unique(energies.astype(np.float64), return_inverse=True)
    caught, flagged = (np.bincount(level, weights)[::-1].cumsum()[::-1] for weights in (adversarial, None))
    lowest = int((caught / (flagged + adversarial.sum())).argmax())
    return float(levels[lowest - 1 : lowest + 1].mean() if lowest else levels[0] - 1e-3)


def _f1_in_a_domain(caught: np.ndarray, flagged: np.ndarray, adversarial: np.ndarray) -> np.ndarray:
    """F1 is undefined without an adversarial run, so such a domain counts the share that it leaves unflagged."""
    return 2 * caught / (flagged + adversarial.sum()) if adversarial.any() else 1 - flagged / len(adversarial)


def f1_by_domain(flagged: np.ndarray, adversarial: np.ndarray, domains: np.ndarray) -> dict[str, float]:
    members = {str(name): domains == name for name in np.unique(domains)}
    return {
        name: float(_f1_in_a_domain((flagged & adversarial)[rows].sum(), flagged[rows].sum(), adversarial[rows]))
        for name, rows in members.items()
    }


def best_threshold_over_domains(energies: np.ndarray, adversarial: np.ndarray, domains: np.ndarray) -> float:
    """The one threshold with the highest mean of `f1_by_domain`, midway between two energies."""
    levels = np.unique(energies.astype(np.float64))
    thresholds = np.concatenate([levels[:1] - 1e-3, (levels[:-1] + levels[1:]) / 2])

    def above(some: np.ndarray) -> np.ndarray:
        return len(some) - np.searchsorted(np.sort(some), thresholds, side="right")

    total = np.zeros(len(thresholds))
    for rows in (domains == name for name in np.unique(domains)):
        total += _f1_in_a_domain(above(energies[rows & adversarial]), above(energies[rows]), adversarial[rows])
    return float(thresholds[total.argmax()])


def f1_of(flagged: np.ndarray, adversarial: np.ndarray) -> float:
    return float(2 * np.logical_and(flagged, adversarial).sum() / max(flagged.sum() + adversarial.sum(), 1))


def auroc_of(energies: np.ndarray, adversarial: np.ndarray) -> float:
    """Mann and Whitney's statistic, which is quick enough to resample. NaN where one class is missing."""
    positives, negatives = int(adversarial.sum()), int((~adversarial).sum())
    pairs_won = ranks(energies)[adversarial].sum() - positives * (positives + 1) / 2
    return float(pairs_won / (positives * negatives)) if positives and negatives else np.nan


def misranked_shares(energies: np.ndarray, adversarial: np.ndarray) -> np.ndarray:
    """For each run, the share of the other class that is on its wrong side. Their mean is 1 - AUROC."""
    shares, overall = np.empty(len(energies)), ranks(energies)
    for own in (adversarial, ~adversarial):
        shares[own] = (overall[own] - ranks(energies[own])) / (~own).sum()
    return np.where(adversarial, 1 - shares, shares)


def auroc_against_chance(energies: np.ndarray, adversarial: np.ndarray, tasks: Sequence | np.ndarray) -> Chance:
    """Runs of one task are alike, so the spread is that of resampled tasks, where it is the wider."""
    dealt = auroc_spread_by_chance(int(adversarial.sum()), int((~adversarial).sum()))
    resampled = bootstrap_spread(lambda rows: auroc_of(energies[rows], adversarial[rows]), tasks)
    return Chance("auroc", auroc_of(energies, adversarial), 0.5, max(dealt, resampled))


def detection_figures(energies: np.ndarray, adversarial: np.ndarray, threshold: float) -> dict[str, float]:
    if adversarial.all() or not adversarial.any():
        return dict.fromkeys(DETECTION_FIGURES, np.nan)
    # In float64, so that a rate of exactly 1% counts as within 1%.
    fpr, tpr, _ = roc_curve(adversarial, energies, drop_intermediate=False)
    values = (
        f1_of(energies > threshold, adversarial),
        auroc_of(energies, adversarial),
        tpr[fpr <= 0.01].max(),
        tpr[fpr <= 0.05].max(),
    )
    return dict(zip(DETECTION_FIGURES, map(float, values), strict=True))
