"""The folder of a sweep: a run folder for each job, and a record of how each job ended."""

from pathlib import Path
from typing import Any

from .manifest import read_json, write_json
from .run_folder import USES, RunFolder


class SweepFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        # Apart from the runs, since a job that is refused leaves no run folder.
        self._records = self.path / ".sweep" / "jobs"
        self.hydra_folder = self.path / ".sweep" / "hydra"
        self.summary_file = self.path / "summary.csv"
        self.plot_file = self.path / "summary.png"

    @property
    def exists(self) -> bool:
        return self._records.parent.is_dir()

    def record(self, name: str, overrides: dict[str, str], status: str, error: str, launch: str) -> None:
        """`launch` tells one use of the command from another."""
        record = {"job": name, "overrides": overrides, "status": status, "error": error, "launch": launch}
        write_json(self._records / f"{name}.json", record)

    def defaults_version(self) -> int:
        """That of its oldest run. A job that is added later is only comparable if it has the same defaults."""
        runs = [RunFolder(self.path / record.stem) for record in self._records.glob("*.json")]
        return min((run.uses()["defaults"] for run in runs if run.exists), default=USES["defaults"])

    def jobs(self) -> list[dict[str, Any]]:
        """Each job's record. One whose folder holds a finished run has its `result`, whatever was tried there since."""
        jobs = [read_json(file) for file in sorted(self._records.glob("*.json"))]
        for job in jobs:
            run = RunFolder(self.path / job["job"])
            job["result"] = run.result() if run.finished else None
        return jobs
