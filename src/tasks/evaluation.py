"""What scoring a split gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np


@dataclass
class Evaluation:
    """A model's figures on one split.

    Attributes:
        figures: By name. One of them is the task's `metric`.
        rows: What `Task.statistic` turns into the metric. The gain's interval comes from resampling them.
        groups: For each row, the group that it is resampled with. None resamples single rows.
        details: JSON values for the task's part of the report.
        ceiling: The best value that the metric can take on this split, if it is known.
        warnings: What a user of this model should know. Those of the selected model are shown and stored.
        ids: A name for each row, which the run stores with its score. None numbers them.
        guard_rows: For another figure, the scores that it is the mean of. The gate can then tell its real change from
            noise, if it selects or must not fall.
        losses: Scores of zero or more that fall as the model improves. They can show a gain that is too small for
            the metric's interval. `groups` apply to these and to `guard_rows` too.
        objection: A sign that the model has learnt nothing. It stops one that has no warm start to beat.
        notes: Sentences for the model's card.
        of_each_set: With several data sets, each one's own evaluation. The task fills this in.

    >>> hits = np.array([1, 0, 1, 1])
    >>> Evaluation({"accuracy": float(hits.mean())}, rows=hits).figures
    {'accuracy': 0.75}
    """

    figures: dict[str, float]
    rows: Any = None
    groups: Sequence | np.ndarray | None = None
    details: dict[str, Any] = field(default_factory=dict)
    ceiling: float | None = None
    warnings: list[str] = field(default_factory=list)
    ids: Sequence[str] | None = field(default=None, kw_only=True)
    guard_rows: dict[str, Any] = field(default_factory=dict, kw_only=True)
    losses: Any = field(default=None, kw_only=True)
    objection: str | None = field(default=None, kw_only=True)
    notes: list[str] = field(default_factory=list, kw_only=True)
    of_each_set: dict[str, "Evaluation"] = field(default_factory=dict, kw_only=True)
    draws: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False, compare=False)  # a cache

    @property
    def parts(self) -> list["Evaluation"]:
        """The evaluations that hold the rows: each set's, or else this one."""
        return list(self.of_each_set.values()) or [self]


def mean_over_sets(evaluations: dict[str, Evaluation]) -> Evaluation:
    """Each set counts the same. Its own figures follow the means, as `figure/set`."""
    parts = list(evaluations.values())
    shared = [figure for figure in parts[0].figures if all(figure in part.figures for part in parts)]
    figures = {figure: fmean(part.figures[figure] for part in parts) for figure in shared}
    for name, part in evaluations.items():
        figures |= {f"{figure}/{name}": value for figure, value in part.figures.items()}
    ceilings = [part.ceiling for part in parts if part.ceiling is not None]
    return Evaluation(
        figures,
        details=parts[0].details,
        ceiling=fmean(ceilings) if len(ceilings) == len(parts) else None,
        warnings=[f"{name}: {warning}" for name, part in evaluations.items() for warning in part.warnings],
        notes=[f"{name}: {note}" for name, part in evaluations.items() for note in part.notes],
        of_each_set=evaluations,
    )
