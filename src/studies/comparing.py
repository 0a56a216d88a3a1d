"""Two runs whose stored scores cannot be paired: both models are scored again, on the same rows."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from ..datamodules.base import StepDataModule
from ..errors import InputError
from ..runs.stored import StoredRun
from ..storage.run_folder import RunFolder
from ..tasks.resampling import gain_interval
from .pairing import differing_settings, side_by_side

_DATA_SECTIONS = ("data", "data_sets")


def compare_runs(runs: Sequence[StoredRun], device: str | None) -> dict[str, Any]:
    """Both models are scored on the first run's data, with any overrides, so that each row gives a pair."""
    settings = differing_settings(*(run.values for run in runs))
    classes = [run.values["data"]["_target_"].rpartition(".")[2] for run in runs]
    if classes[0] != classes[1] or (len({_metric_of(run.folder) for run in runs} - {None}) > 1):
        raise InputError("The two runs have different tasks, so their figures cannot be compared.")
    on_firsts = replace(runs[1], builder=deepcopy(runs[1].builder), given={*runs[1].given, "data"})
    on_firsts.values.update({section: runs[0].values.get(section) for section in _DATA_SECTIONS})
    on_firsts.builder.record.uses = runs[0].folder.uses()  # which decides how the data is split
    (task, of_first), (_, of_second) = (run.score(run.default_model, device) for run in (runs[0], on_firsts))
    has_same_rows = _data_of(runs[0]) == _data_of(runs[1]) and not runs[1].has_other_data  # which saves reading them
    trainers = {"first": runs[0]} | ({} if has_same_rows else {"second": runs[1]})
    splits = {}
    for split in of_first:
        before, after = of_first[split], of_second[split]
        if task.metric in before.figures:
            leak = _leak(trainers, task.datamodule, split)
            interval = None if leak else gain_interval(task, before, after)
            if interval and not task.higher_is_better:
                interval = [-interval[1], -interval[0]]
            splits[split] = side_by_side(before.figures[task.metric], after.figures[task.metric], interval, leak)
    return {"settings": settings, "metric": task.metric, "higher_is_better": task.higher_is_better, **splits}


def _data_of(run: StoredRun) -> list[Any]:
    """All that decides its training rows."""
    sections = [run.values.get(section) for section in _DATA_SECTIONS]
    return [*sections, run.folder.uses(), run.folder.manifest().get("fingerprints")]


def _leak(runs: dict[str, StoredRun], data: StepDataModule, split: str) -> str | None:
    """Why these rows can give no fair interval, if they cannot."""
    for which, run in runs.items():
        if (has_trained := run.trained_on(data, split)) is not False:
            return f"The {which} run {'trained' if has_trained else 'may have trained'} on some of these rows"
    return None


def _metric_of(run: RunFolder) -> str | None:
    return run.result()["metric"] if run.finished else None
