"""What `nearkin.fit` and `nearkin.train` return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..errors import InputError
from ..storage.run_folder import RunFolder
from ..storage.sweep_folder import SweepFolder


@dataclass(frozen=True)
class RunResult:
    """A finished run. `RunResult.load(folder)` reads one back.

    Attributes:
        shipped: Whether the model passed the gate.
        metric: The name of the dev figure that selected the checkpoint.
        warm_start, best: That figure before training, and at the selected checkpoint.
        final: The folder of the model, or None if it did not ship.
        verdict: A sentence that says why.
        dev, test: All figures of the selected checkpoint.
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

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        run = RunFolder(folder)
        run.manifest()
        if not run.finished:
            raise InputError(f"The run in {run.path} has not finished. Resume it first.")
        stored = run.result()
        return cls(
            **{name: stored[name] for name in ("shipped", "metric", "warm_start", "best", "best_step", "verdict")},
            final=run.final if stored["shipped"] else None,
            dev=stored["dev"]["best"],
            test=stored["test"],
            warnings=stored.get("warnings", []),  # format 1 stored none
            run=run,
        )


@dataclass(frozen=True)
class SweepResult:
    """A sweep. `SweepResult.load(folder)` reads one back.

    Attributes:
        jobs: The rows of `summary.csv`, with the best setting first.
        runs: The finished jobs by name, in that order.
    """

    folder: Path
    jobs: list[dict[str, Any]] = field(repr=False)
    runs: dict[str, RunResult]

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        from ..reports.sweep import ranked_jobs

        sweep = SweepFolder(folder)
        if not sweep.exists:
            raise InputError(f"{folder} is no sweep's folder. Name the output_dir of a sweep.")
        jobs = ranked_jobs(sweep)
        finished = [job["job"] for job in jobs if job["best"] is not None]
        return cls(sweep.path, jobs, {name: RunResult.load(sweep.path / name) for name in finished})
