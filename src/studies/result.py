"""What `nearkin.train` returns for a sweep."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import stdev
from typing import Any, Self

from ..errors import InputError
from ..runs.result import RunResult
from ..storage.sweep_folder import SweepFolder
from .settings import Setting, ranked, settings_by_data

_RESULT_COLUMNS = ("metric", "warm_start", "best", "best_step", "shipped")


@dataclass(frozen=True)
class SweepResult:
    """A sweep, finished or not. `SweepResult.load(folder)` reads one back.

    Attributes:
        jobs: The rows of `summary.csv`, with the best setting first.
        runs: The finished jobs by name, in that order.
        settings, effects: The rows of `settings.csv` and `effects.csv`.
        findings: What they show, in sentences.
        studies: For each dev set, its `metric` and its part of those three. Most sweeps have one.
    """

    folder: Path
    jobs: list[dict[str, Any]] = field(repr=False)
    runs: dict[str, RunResult] = field(repr=False)
    settings: list[dict[str, Any]] = field(repr=False)
    effects: list[dict[str, Any]] = field(repr=False)
    findings: list[str]
    studies: list[dict[str, Any]] = field(repr=False)

    @classmethod
    def load(cls, folder: str | Path, against: Mapping[str, Any] | None = None) -> Self:
        """`against` names a setting to compare with in place of the best, as in `{"task.center": "none"}`."""
        from .findings import findings  # only now, since SciPy takes a second
        from .study import Study

        sweep, named = SweepFolder(folder), {key: str(value) for key, value in (against or {}).items()}
        groups = settings_by_data(sweep)
        studies = [Study(settings, named) for settings in groups]
        if named and not any(study.has_named for study in studies):
            known = "; ".join(dict.fromkeys(setting.name for study in studies for setting in study.scored))
            raise InputError(f"No finished setting is {Setting(named).name}. Name one of these: {known or 'none yet'}.")
        parts: list[dict[str, Any]] = []
        for number, study in enumerate(studies, start=1):
            mark = {"data_group": number} if studies[1:] else {}
            apart = f"Group {number} of {len(studies)}, which differ in their data or metric, and are ranked apart."
            parts.append(
                {
                    "metric": study.metric,
                    "keys": list(study.settings[0].values) if study.settings else [],
                    "names": [setting.name for setting in study.settings],
                    "against": study.reference and study.reference.name,
                    "jobs": _ranked_jobs(study.asked),
                    "settings": [row | mark for row in study.rows()],
                    "effects": [row | mark for row in study.effects()],
                    "findings": [*([apart] if mark else []), *findings(study)],
                }
            )
        whole = {
            name: [row for part in parts for row in part[name]] for name in ("jobs", "settings", "effects", "findings")
        }
        runs = {job["job"]: RunResult.load(sweep.path / job["job"]) for job in whole["jobs"] if job["best"] is not None}
        return cls(sweep.path, runs=runs, studies=parts, **whole)


def _ranked_jobs(settings: list[Setting]) -> list[dict[str, Any]]:
    """`mean` and `spread` are those of the best trained checkpoints of the job's setting."""
    rows = []
    for setting in ranked(settings):
        scores = [job.dev for job in setting.finished.values()]
        shared = {"setting": setting.name, "mean": setting.dev, "spread": stdev(scores) if scores[1:] else None}
        done = sorted((job for job in setting.jobs if job.result), key=lambda job: job.name)
        done.sort(key=lambda job: -job.dev if job.result["higher_is_better"] else job.dev)
        for job in done + [job for job in setting.jobs if not job.result]:
            own = {name: job.result.get(name) for name in _RESULT_COLUMNS}
            rows.append({"job": job.name, **job.overrides, "status": job.status, **own, **shared, "error": job.error})
    return [{"rank": rank, **row} for rank, row in enumerate(rows, start=1)]
