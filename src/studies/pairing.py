"""Two runs side by side, from what they have stored: the settings in which they differ, and a paired difference."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..metrics.bootstrap import interval_of
from ..runs.record import Record, flatten
from ..storage.run_folder import RunFolder

_NO_SETTINGS = ("output_dir", "resume")


def compare_stored(runs: Sequence[RunFolder]) -> dict[str, Any] | None:
    """None unless both have scored the same rows, and kept those out of their training."""
    if not all(run.finished for run in runs):
        return None
    (first, second), scores = (run.result() for run in runs), [run.scores() for run in runs]
    metric = first["metric"]
    if (metric, first["data"]["rows"]) != (second["metric"], second["data"]["rows"]):
        return None
    if not all(each.get("held_out") for each in scores):
        return None
    found = {"settings": differing_settings(*(Record.read(run).values for run in runs)), "metric": metric}
    found["higher_is_better"] = first["higher_is_better"]
    figures = {"dev": (first["dev"]["best"], second["dev"]["best"]), "test": (first["test"], second["test"])}
    for split, (before, after) in figures.items():
        draws = [each[name] for each in scores if (name := f"draws/{split}/best") in each]
        ends = interval_of(draws[1] - draws[0]) if len(draws) == 2 else np.array(np.nan)
        if metric in before:
            found[split] = side_by_side(
                before[metric], after[metric], ends.tolist() if np.isfinite(ends).all() else None
            )
    return found


def side_by_side(first: float, second: float, interval: list[float] | None, leak: str | None = None) -> dict[str, Any]:
    return {"first": first, "second": second, "difference": second - first, "interval": interval, "leak": leak}


def differing_settings(first: dict[str, Any], second: dict[str, Any]) -> dict[str, list[Any]]:
    one, other = flatten(first), flatten(second)
    keys = [key for key in one | other if key not in _NO_SETTINGS and one.get(key) != other.get(key)]
    return {key: [one.get(key), other.get(key)] for key in keys}
