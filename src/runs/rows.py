"""`scores.npz`: each dev and test row's id and score, so that runs can be compared without weights, data or code."""

from typing import Any

import numpy as np
import xxhash

from ..storage.atomic import atomic_file
from ..storage.run_folder import RunFolder
from ..tasks.base import Task
from ..tasks.evaluation import Evaluation
from ..tasks.resampling import draws_of, strata_of
from ..training.export import Scores


def store_rows(run: RunFolder, task: Task, models: dict[str, Scores]) -> None:
    """A metric need not be a mean, and only the task can compute it. So its bootstrap's draws are stored too."""
    arrays: dict[str, Any] = {}
    for model, scores in models.items():
        for split, evaluation in scores.items():
            for name, part in (evaluation.of_each_set or {"": evaluation}).items():
                prefix = f"{split}/{name}/" if name else f"{split}/"
                if part.rows is not None:
                    arrays |= {f"{prefix}ids": _ids_of(part), f"{prefix}{model}": part.rows}
                arrays |= {f"{prefix}{model}/{figure}": rows for figure, rows in part.guard_rows.items()}
            if (draws := draws_of(task, evaluation, task.metric)) is not None:
                strata = strata_of(task, evaluation, task.metric)
                arrays[f"draws/{split}/{model}"] = draws
                arrays[f"draws/{split}/groups"] = sum(len(np.unique(groups)) for _, groups in strata)
    arrays["held_out"] = all(member.drops_leaks for member in task.datamodule.members())
    plain: dict[str, Any] = {name: each for name in arrays if not (each := np.asarray(arrays[name])).dtype.hasobject}
    with atomic_file(run.scores_file) as partial, partial.open("wb") as stream:
        np.savez_compressed(stream, allow_pickle=False, **plain)


def _ids_of(part: Evaluation) -> np.ndarray:
    return np.array(range(len(part.rows)) if part.ids is None else part.ids, dtype=str)


def digest_of_rows(task: Task, split: str, evaluation: Evaluation) -> str:
    """Equal in two runs whose metric is over the same rows of that split, in the same groups."""
    groups = [np.unique(each, return_inverse=True)[1].tolist() for _, each in strata_of(task, evaluation, task.metric)]
    known: list[Any] = [groups]
    for data in task.datamodule.members():
        known.append(data.labelling)
        if split in data.fingerprints and task.metric == task.own_metric:
            known.append(data.fingerprints[split])
        elif len(keys := data.scored_keys().get(split, np.empty(0))):
            known += [np.sort(keys.ravel()).tolist(), data.fingerprints.get(split)]
        else:
            known += [sorted(data.fingerprints.items()), data.split_seed, data.limit]
    return xxhash.xxh3_64_hexdigest(repr(known).encode())
