"""The folder of one training run."""

import csv
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..errors import InputError
from .atomic import atomic_folder, remove_partials, write_text
from .manifest import MANIFEST, read_json, read_manifest, write_manifest

log = logging.getLogger(__name__)

KIND = "run"


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.final = self.path / "final"
        self.checkpoints = self.path / "checkpoints"
        self.best_checkpoint = self.checkpoints / "best.ckpt"
        self.last_checkpoint = self.checkpoints / "last.ckpt"
        self.config_file = self.path / "config.yaml"
        self.metrics_file = self.path / "metrics.csv"
        self.result_file = self.path / "result.json"
        self.details_file = self.path / "dev_details.json"
        self.report_file = self.path / "report.html"

    @property
    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    @property
    def finished(self) -> bool:
        return self.result_file.is_file()

    def manifest(self) -> dict[str, Any]:
        return read_manifest(self.path, KIND)

    def result(self) -> dict[str, Any]:
        return read_json(self.result_file)

    def details(self) -> dict[str, Any]:
        """What the task keeps of the dev set for its plots, under `warm_start` and `best`."""
        return read_json(self.details_file)

    def metrics(self) -> list[dict[str, float]]:
        """The rows of `metrics.csv`. They decide nothing, so damaged ones are left out, with a warning."""
        if not self.metrics_file.is_file():
            return []
        header, *lines = self.metrics_file.read_text("utf-8-sig", "replace").splitlines() or [""]
        rows = []
        for line in filter(None, lines):
            with suppress(ValueError, csv.Error):
                names, cells = csv.reader([header, line])
                if "step" in (row := {name: float(cell) for name, cell in zip(names, cells, strict=True) if cell}):
                    rows.append(row)
        if len(rows) < len(list(filter(None, lines))) or not header.isprintable():
            log.warning("%s is damaged, so the curves will have a gap.", self.metrics_file)
        return rows if header.isprintable() else []

    def curve(self, name: str) -> tuple[list[float], list[float]]:
        """The steps at which `name` was logged, and its values."""
        rows = [row for row in self.metrics() if name in row]
        return [row["step"] for row in rows], [row[name] for row in rows]

    def create(self, choices: dict[str, str], config: str) -> None:
        if self.exists:
            remedy = "" if self.finished else f", or continue that run with resume={self.path}"
            raise InputError(
                f"{self.path} holds a run or a model, and is never overwritten. Name a new output_dir{remedy}."
            )
        if self.path.is_dir() and not any(self.path.iterdir()):  # it may be a mount point, which cannot be replaced
            self._fill(self.path, choices, config)
        else:
            with atomic_folder(self.path) as partial:
                self._fill(partial, choices, config)

    def _fill(self, folder: Path, choices: dict[str, str], config: str) -> None:
        write_text(folder / self.config_file.name, config)
        write_manifest(folder, KIND, choices=choices)

    def discard(self) -> None:
        """Take back `create`, for a run that was refused before it stored anything."""
        shutil.rmtree(self.path, ignore_errors=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            with FileLock(self.path / ".lock", timeout=0):
                remove_partials(self.path)
                yield
        except Timeout as error:
            raise InputError(f"Another process is training in {self.path}. Wait for it, or stop it.") from error

    def require_same_data(self, fingerprints: dict[str, str]) -> None:
        """Record the data's fingerprints, or compare them with those recorded."""
        manifest = self.manifest()
        stored = manifest.get("fingerprints")
        if stored is None:
            write_manifest(self.path, KIND, choices=manifest["choices"], fingerprints=fingerprints)
        elif changed := [name for name in stored | fingerprints if stored.get(name) != fingerprints.get(name)]:
            raise InputError(
                f"The data has changed since this run began: the fingerprint of {', '.join(changed)} differs. "
                "Restore the data, or start a new run."
            )
