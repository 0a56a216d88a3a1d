"""A finished run's result, as Python gets it and as the command prints it."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..errors import InputError
from ..reports.console import gain_on_test, print_table
from ..storage.run_folder import CHECKPOINTS, RunFolder


@dataclass(frozen=True)
class RunResult:
    """A finished run. `RunResult.load(folder)` reads one back.

    Attributes:
        shipped: Whether the model passed the gate.
        metric: The name of the dev figure that selected the checkpoint.
        warm_start, best: That figure before training, and at the selected checkpoint.
        final: The folder of the model, or None if it did not ship, or its sweep has removed it.
        verdict: A sentence that says why.
        dev, test: All figures of the selected checkpoint.
        trained: The metric of the best checkpoint after step 0, even if that is below the warm start.
        warm_start_test: The warm start's test figures.
        test_gain_interval: The 95% interval of the metric's gain on test.
        run: The run's folder, with its curves and its report.
    """

    shipped: bool
    metric: str
    warm_start: float
    best: float
    best_step: int
    final: Path | None
    verdict: str
    dev: dict[str, float] = field(repr=False)
    test: dict[str, float] = field(repr=False)
    warnings: list[str] = field(repr=False)
    run: RunFolder = field(repr=False, compare=False)
    trained: float = field(repr=False)
    warm_start_test: dict[str, float] = field(repr=False)
    test_gain_interval: list[float] | None = field(repr=False)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        run = RunFolder(folder)
        run.manifest()
        if not run.finished:
            raise InputError(f"The run in {run.path} has not finished. Resume it first.")
        stored = run.result()
        return cls(
            **{name: stored[name] for name in ("shipped", "metric", "warm_start", "best", "best_step", "verdict")},
            final=run.final if stored["shipped"] and run.has_weights else None,
            dev=stored["dev"]["best"],
            **{name: stored[name] for name in ("test", "warnings", "warm_start_test", "test_gain_interval")},
            trained=trained_metric(stored),
            run=run,
        )


def trained_metric(result: dict[str, Any]) -> float:
    """That of the best trained checkpoint. `best` is never below the warm start, so there all harmful settings tie."""
    return result["trained"]["dev"][result["metric"]]


def print_closing(run: RunFolder) -> None:
    result = run.result()
    dev, test = result["dev"], result["test"]
    header = ["dev figure", "warm start", f"best (step {result['best_step']})", "change", "test"][: 5 if test else 4]
    rows = [
        [name, before, dev["best"][name], f"{dev['best'][name] - before:+.4f}", test.get(name)][: len(header)]
        for name, before in dev["warm_start"].items()
    ]
    print_table(header, rows, bold=result["metric"])
    exported = re.compile(rf"{CHECKPOINTS}/(\w+\.ckpt)")
    print(exported.sub(lambda found: shlex.quote(str(run.checkpoints / found[1])), result["verdict"]))
    if bought := gain_on_test(result):
        print(bought)
    if not result["shipped"]:
        print(f"Next: {result['advice'] or 'look at the curves.'}")
    elif run.has_weights:
        print(f"The model is in {run.final}")
        if result["usage"]:
            print(f"Next: {result['usage'].replace('{model}', shlex.quote(str(run.final)))}")
    print(f"The report is {run.report_file}")
