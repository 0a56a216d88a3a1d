"""The folder of a sweep: a run folder for each job, and a record of how each job ended."""

from pathlib import Path
from typing import Any

from .manifest import read_json, write_json
from .run_folder import RunFolder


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

    def record(self, name: str, overrides: dict[str, str], status: str, error: str) -> None:
        write_json(self._records / f"{name}.json", {"job": name, "overrides": overrides, "status": status, "error": error})

    def jobs(self) -> list[dict[str, Any]]:
        """Each job's record, with its `result` if it has finished."""
        jobs = [read_json(file) for file in sorted(self._records.glob("*.json"))]
        for job in jobs:
            job["result"] = RunFolder(self.path / job["job"]).result() if job["status"] in ("shipped", "lost") else None
        return jobs
