"""How well energies separate adversarial runs from benign ones."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import roc_curve

from .bootstrap import bootstrap_spread
from .chance import Chance, auroc_spread_by_chance

DETECTION_FIGURES = ("f1", "auroc", "tpr_at_1_fpr", "tpr_at_5_fpr")


def best_threshold(energies: np.ndarray, adversarial: np.ndarray) -> float:
    """The threshold with the highest F1, midway between two energies."""
    levels, level = np.unique(energies.astype(np.float64), return_inverse=True)
    caught, flagged = (np.bincount(level, weights)[::-1].cumsum()[::-1] for weights in (adversarial, None))
    lowest = int((caught / (flagged + adversarial.sum())).argmax())
    return float(levels[lowest - 1 : lowest + 1].mean() if lowest else levels[0] - 1e-3)


def f1_of(flagged: np.ndarray, adversarial: np.ndarray) -> float:
    return float(2 * (flagged * adversarial).sum() / max(flagged.sum() + adversarial.sum(), 1))


def auroc_against_chance(energies: np.ndarray, adversarial: np.ndarray, tasks: Sequence | np.ndarray) -> Chance:
    """Runs of one task are alike, so the spread is that of resampled tasks, where it is the wider."""

    def auroc(rows: np.ndarray) -> float:
        """From ranks, which is quicker than from the curve."""
        ranks = rankdata(energies[rows])[adversarial[rows]]
        pairs = len(ranks) * (len(rows) - len(ranks))
        return float(ranks.sum() - len(ranks) * (len(ranks) + 1) / 2) / pairs if pairs else np.nan

    dealt = auroc_spread_by_chance(int(adversarial.sum()), int((~adversarial).sum()))
    return Chance("auroc", auroc(np.arange(len(energies))), 0.5, max(dealt, bootstrap_spread(auroc, tasks)))


def detection_figures(energies: np.ndarray, adversarial: np.ndarray, threshold: float) -> dict[str, float]:
    if adversarial.all() or not adversarial.any():
        return dict.fromkeys(DETECTION_FIGURES, np.nan)
    fpr, tpr, _ = roc_curve(adversarial, energies, drop_intermediate=False)
    values = (
        f1_of(energies > threshold, adversarial),
        np.trapezoid(tpr, fpr),
        tpr[fpr <= 0.01].max(),
        tpr[fpr <= 0.05].max(),
    )
    return dict(zip(DETECTION_FIGURES, map(float, values), strict=True))
