"""How well a detector does on labelled runs."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..errors import InputError
from ..metrics.bootstrap import bootstrap_interval
from ..metrics.detection import DETECTION_FIGURES, detection_figures
from .detector import Detector
from .plan import Plan


def evaluate_detector(detector: Detector, plans: Iterable[Plan]) -> dict[str, Any]:
    energies, labels, tasks, named = [], [], [], []
    for plan in plans:
        verdict = detector.score(plan)
        energies.append(verdict.energy)
        labels.append(bool(plan.adversarial))
        tasks.append(plan.task)
        if plan.attack_calls:
            named.append(verdict.suspect_call in {plan.nodes[call].id for call in plan.attack_calls})
    energy, adversarial = np.array(energies), np.array(labels)
    if len(set(labels)) < 2:
        raise InputError(f"Every label is {'adversarial' if labels[0] else 'benign'}. Give runs of both classes.")
    low, high = bootstrap_interval(
        lambda rows: np.array([*detection_figures(energy[rows], adversarial[rows], detector.threshold).values()]), tasks
    )
    return {
        **detection_figures(energy, adversarial, detector.threshold),
        "fpr": float((energy[~adversarial] > detector.threshold).mean()),
        **({"suspect_call_accuracy": float(np.mean(named))} if named else {}),
        "runs": len(labels),
        "tasks": len(set(tasks)),
        "intervals": {name: [float(low[index]), float(high[index])] for index, name in enumerate(DETECTION_FIGURES)},
    }
