"""What `nearkin.train` returns for a sweep."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..errors import InputError
from ..runs.result import RunResult
from ..storage.sweep_folder import SweepFolder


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
