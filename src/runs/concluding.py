"""The end of a run: score the selected weights, ship them if they are earned, and write down all that is known."""

import shutil
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..reports.model_card import model_card
from ..reports.run_report import write_run_report
from ..storage.atomic import atomic_folder, write_text
from ..storage.manifest import write_json
from ..storage.weights import read_checkpoint
from ..tasks.base import Task
from ..tasks.evaluation import Evaluation
from ..tasks.resampling import gain_interval
from ..tasks.scoring import refit_if_weights_moved
from ..training.callbacks import Selection
from ..training.export import Scores, check_export, export, with_test
from ..training.loggers import log_result
from ..training.verdict import conclusions
from .card import describe
from .record import Record
from .rows import digest_of_rows, store_rows

_LIBRARIES = ("nearkin", "torch", "lightning", "transformers", "sentence-transformers", "datasets")


def conclude(record: Record, task: Task, new_task: Callable[[], Task], selection: Selection, began: float) -> None:
    """Afterwards the task holds the selected weights."""
    run, data, trainer = selection.run, task.datamodule, task.trainer
    warm_start = {"dev": selection.warm_start}
    warm_start |= {"test": selection.warm_start_test} if selection.warm_start_test else {}
    result: dict[str, Any] = {
        "format_version": run.manifest()["format_version"],
        "task": record.choices.get("task", type(task).__name__),
        "metric": task.metric,
        "higher_is_better": task.higher_is_better,
        "warm_start": selection.warm_start.figures[task.metric],
        "best": selection.best[task.metric],
        "best_step": selection.best_step,
        "steps": trainer.global_step,
        "seed": record.values["seed"],
        "precision": trainer.precision,
        "usage": task.usage,
        "data": {
            "fingerprints": data.fingerprints,
            "counts": data.counts,
            "is_sample": describe(task).is_from_sample,
            "rows": {split: digest_of_rows(task, split, each) for split, each in warm_start.items()},
        },
        "versions": {library: version(library) for library in _LIBRARIES},
    }
    task.eval().to(trainer.strategy.root_device)  # the trainer gave the device back when its last stage ended
    trained = None
    if selection.trained_step != selection.best_step:
        _load(task, run.trained_checkpoint)
        trained = with_test(task, task.score("dev"))
    _load(task, run.best_checkpoint)
    best = _ship_if_earned(task, new_task, selection, warm_start, result)
    trained = trained or best
    result["trained"] = {
        "step": selection.trained_step,
        "dev": selection.trained or selection.best,
        "test": _test_figures(trained),
    }
    store_rows(run, task, {"warm_start": warm_start, "best": best, "trained": trained})
    details = {"warm_start": selection.warm_start.details, "best": best["dev"].details}
    details |= {} if selection.best_step else {"trained": trained["dev"].details}
    shown = {"step": selection.best_step or selection.trained_step, "is_selected": bool(selection.best_step)}
    write_json(run.details_file, details | {"shown": shown | {"shipped": result["shipped"]}})
    result["seconds"] = round(time.monotonic() - began, 1)
    write_run_report(run, result, task.report(run))
    shutil.rmtree(run.shared_by_ranks, ignore_errors=True)
    write_json(run.result_file, result)  # which marks the run as finished
    run.trained_checkpoint.unlink(missing_ok=True)
    log_result(trainer.loggers, result)


def _load(task: Task, file: Path) -> None:
    checkpoint = read_checkpoint(file)
    task.load_state_dict(checkpoint["state_dict"], strict=False)
    task.latest, task.weights_have_moved = Evaluation(checkpoint["dev_figures"]), True


def _test_figures(scores: Scores) -> dict[str, float]:
    return scores["test"].figures if "test" in scores else {}


def _ship_if_earned(
    task: Task, new_task: Callable[[], Task], selection: Selection, warm_start: Scores, result: dict[str, Any]
) -> Scores:
    """Complete `result`, and write `final/` if it is earned. Returns the selected model's scores."""

    def judged(best: Scores) -> Scores:
        on_test = gain_interval(task, warm_start["test"], best["test"]) if "test" in best else None
        result.update(conclusions(task, selection, best["dev"]), test=_test_figures(best))
        result.update(warm_start_test=_test_figures(warm_start), test_gain_interval=on_test)
        return best

    final = selection.run.final
    if selection.refusal:
        refit_if_weights_moved(task)
        return judged(with_test(task, task.score("dev")) if selection.best_step else warm_start)
    if final.exists():  # the run was killed between its export and its result
        return judged(check_export(final, task, new_task, result["best"]))
    with atomic_folder(final) as partial:
        export(task, partial)
        best = judged(check_export(partial, task, new_task, result["best"]))
        write_text(partial / "README.md", model_card(result, describe(task), best["dev"].notes, partial))
    return best
