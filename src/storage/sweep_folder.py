"""The folder of a sweep: a run folder for each job, and a record of how each job ended."""

from pathlib import Path
from typing import Any

from ..errors import InputError
from .manifest import read_json, write_json
from .migrations import USES, current_job
from .run_folder import RunFolder


class SweepFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        # Apart from the runs, since a job that is refused leaves no run folder.
        self._records = self.path / ".sweep" / "jobs"
        self.hydra_folder = self.path / ".sweep" / "hydra"
        self.lock_file = self.path / ".sweep" / "lock"
        self.summary_file = self.path / "summary.csv"
        self.settings_file = self.path / "settings.csv"
        self.effects_file = self.path / "effects.csv"
        self.report_file = self.path / "report.html"
        self.plot_file = self.path / "summary.png"
        self.best_trial_file = self.path / "optimization_results.yaml"
        self._trials_file = self.path / ".sweep" / "trials.json"

    @property
    def exists(self) -> bool:
        return self._records.parent.is_dir()

    def record(self, name: str, overrides: dict[str, str], status: str, error: str, launch: str, place: list) -> None:
        """`launch` tells one use of the command from another. `place` orders the jobs as they were first asked for."""
        file = self._records / f"{name}.json"
        record = {"job": name, "overrides": overrides, "status": status, "error": error, "launch": launch}
        write_json(file, record | {"place": current_job(read_json(file))["place"] if file.is_file() else place})

    def drawn_trials(self, ranges: dict[str, str]) -> list[dict[str, Any]]:
        """The settings that a search has drawn so far, from these ranges."""
        if not self._trials_file.is_file():
            return []
        stored = read_json(self._trials_file)
        if changed := [key for key in stored["ranges"] | ranges if stored["ranges"].get(key) != ranges.get(key)]:
            raise InputError(f"{self.path} holds a search with another range of {changed[0]}. Name a new output_dir.")
        return stored["trials"]

    def store_trials(self, ranges: dict[str, str], trials: list[dict[str, Any]]) -> None:
        write_json(self._trials_file, {"ranges": ranges, "trials": trials})

    def uses(self) -> dict[str, int]:
        """As in its first runs. A job that is added later is only comparable if it has the same defaults."""
        runs = [RunFolder(self.path / record.stem) for record in self._records.glob("*.json")]
        return min((run.uses() for run in runs if run.exists), key=lambda uses: uses["defaults"], default=USES)

    def jobs(self) -> list[dict[str, Any]]:
        return sorted(map(self._job, sorted(self._records.glob("*.json"))), key=lambda job: job["place"])

    def job(self, name: str) -> dict[str, Any] | None:
        file = self._records / f"{name}.json"
        return self._job(file) if file.is_file() else None

    def _job(self, file: Path) -> dict[str, Any]:
        """Its record. One whose folder holds a finished run has its `result`, whatever was tried there since."""
        record = current_job(read_json(file))
        run = RunFolder(self.path / record["job"])
        return record | {"result": run.result() if run.finished else None}
