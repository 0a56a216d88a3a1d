"""The folder of one training run."""

import csv
import logging
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from ..errors import InputError
from .atomic import atomic_folder, remove_partials, write_text
from .manifest import MANIFEST, read_json, read_manifest, write_json, write_manifest
from .migrations import USES, current_details, current_result, make_run_current

log = logging.getLogger(__name__)

KIND = "run"
# How a stored message names that folder. The report shows such messages, and they must hold no local path.
CHECKPOINTS = "RUN/checkpoints"


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.final = self.path / "final"
        self.checkpoints = self.path / "checkpoints"
        self.best_checkpoint = self.checkpoints / "best.ckpt"
        self.last_checkpoint = self.checkpoints / "last.ckpt"
        self.trained_checkpoint = self.checkpoints / "trained.ckpt"  # removed when the run finishes
        self.config_file = self.path / "config.yaml"
        self.metrics_file = self.path / "metrics.csv"
        self.result_file = self.path / "result.json"
        self.scores_file = self.path / "scores.npz"
        self.details_file = self.path / "dev_details.json"
        self.report_file = self.path / "report.html"
        self.shared_by_ranks = self.path / ".shared-by-ranks"  # removed when the run finishes
        self._folder_was_there = False

    @property
    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    @property
    def finished(self) -> bool:
        return self.result_file.is_file()

    def manifest(self) -> dict[str, Any]:
        return read_manifest(self.path, KIND)

    def uses(self) -> dict[str, int]:
        """The versions of the defaults, features and link weights that the run began with."""
        uses = self.manifest()["uses"]
        if not isinstance(uses, dict) or not all(isinstance(version, int) for version in uses.values()):
            raise InputError(f"{self.path / MANIFEST} is damaged. Copy the folder again.")
        if newer := [name for name, version in uses.items() if version > USES.get(name, 0)]:
            raise InputError(f"{self.path} uses the {newer[0]} of a newer nearkin. Upgrade to go on with it.")
        return USES | uses

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The manifest and `config.yaml`."""
        manifest = self.manifest()
        try:
            values = dict(yaml.safe_load(self.config_file.read_text(encoding="utf-8-sig")))
            make_run_current(manifest, values)
        except (OSError, ValueError, TypeError, KeyError, AttributeError, yaml.YAMLError) as error:
            raise InputError(f"{self.config_file} is missing or damaged ({error}). Restore it.") from error
        return manifest, values

    def settings(self) -> dict[str, Any]:
        return self.stored()[1]

    def result(self) -> dict[str, Any]:
        return current_result(read_json(self.result_file), self.metrics)

    def details(self) -> dict[str, Any]:
        """What the task keeps of the dev set for its plots, under `warm_start` and `best`.

        If that is the warm start too, `trained` has the best later step. `shown` describes the later of them.
        """
        return current_details(read_json(self.details_file), self.result)

    def scores(self) -> dict[str, Any]:
        """The arrays of `scores.npz`, or none if the run has stored none."""
        import numpy as np

        if not self.scores_file.is_file():
            return {}
        try:
            with np.load(self.scores_file) as stored:
                return dict(stored)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{self.scores_file} is damaged ({error}). Restore it, or remove it.") from error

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

    def create(self, choices: dict[str, str], config: str, **fields: Any) -> None:
        """`fields` go into the manifest."""
        if self.exists:
            remedy = "" if self.finished else f", or continue that run with resume={self.path} (in fit, resume=True)"
            raise InputError(
                f"{self.path} holds a run or a model, and is never overwritten. Name a new output_dir{remedy}."
            )
        # An empty folder is filled in place, since it may be a mount point, which cannot be replaced.
        self._folder_was_there = self.path.is_dir() and not any(self.path.iterdir())
        with nullcontext(self.path) if self._folder_was_there else atomic_folder(self.path) as folder:
            write_text(folder / self.config_file.name, config)
            write_manifest(folder, KIND, choices=choices, **fields)

    def discard(self) -> None:
        """Take back `create`, for a run that was refused before it stored anything. What others put there stays."""
        remove_partials(self.path)
        for folder in (self.shared_by_ranks, self.path / "tensorboard", self.path / "wandb"):
            shutil.rmtree(folder, ignore_errors=True)
        own = (self.best_checkpoint, self.metrics_file, self.config_file, self.path / MANIFEST, self.path / ".lock")
        for file in own:
            file.unlink(missing_ok=True)
        with suppress(OSError):
            self.checkpoints.rmdir()
        if not self._folder_was_there:
            with suppress(OSError):
                self.path.rmdir()

    def remove_weights(self) -> None:
        """Of a finished run. It is noted first, so that no kill leaves half a model that passes for whole."""
        self.note(weights_removed=True)
        for folder in (self.final, self.checkpoints):
            shutil.rmtree(folder, ignore_errors=True)

    @property
    def has_weights(self) -> bool:
        return not self.manifest().get("weights_removed")

    @property
    def can_be_extended(self) -> bool:
        is_whole = self.last_checkpoint.is_file() and self.best_checkpoint.is_file()
        return is_whole and not self.manifest().get("optimiser_removed")

    def require_weights(self) -> None:
        if not self.has_weights:
            raise InputError(
                f"checkpoint.keep=best has removed the weights of {self.path}, since another setting was better. "
                "Name a run of that one, or train this one again by itself."
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            with FileLock(self.path / ".lock", timeout=0):
                remove_partials(self.path)
                yield
        except Timeout as error:
            raise InputError(f"Another process is training in {self.path}. Wait for it, or stop it.") from error

    def note(self, **fields: Any) -> None:
        write_json(self.path / MANIFEST, read_json(self.path / MANIFEST) | fields)

    def require_same_data(self, fingerprints: dict[str, str]) -> None:
        """Record the data's fingerprints, or compare them with those recorded."""
        if (stored := self.manifest().get("fingerprints")) is None:
            self.note(fingerprints=fingerprints)
        elif changed := [name for name in stored | fingerprints if stored.get(name) != fingerprints.get(name)]:
            raise InputError(
                f"The data has changed since this run or its sweep began: the fingerprint of {', '.join(changed)} "
                "differs. Restore the data, or name a new output_dir."
            )
