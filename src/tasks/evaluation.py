"""What scoring a split gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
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
