"""`metrics.csv`, one row a step. Unlike Lightning's CSVLogger, it goes on from where a resumed run does."""

import csv
import time
from collections.abc import Mapping
from typing import Any

from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_only

from ..formats.outputs import open_output
from ..formats.tables import escape_cell
from ..storage.run_folder import RunFolder

_SECONDS_BETWEEN_WRITES = 20


class MetricsLog(Logger):
    def __init__(self, run: RunFolder) -> None:
        self.run = run
        self._rows = {int(row["step"]): row for row in run.metrics()}
        self._written_at = time.monotonic()

    @property
    def name(self) -> str:
        return "csv"

    @property
    def version(self) -> int:
        return 0

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """They are in config.yaml."""

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        # The epoch follows from the step, and the report would plot it as a curve.
        if figures := {name: float(value) for name, value in metrics.items() if name != "epoch"}:
            self._rows.setdefault(int(step or 0), {}).update(figures)

    @rank_zero_only
    def save(self) -> None:
        if time.monotonic() - self._written_at > _SECONDS_BETWEEN_WRITES:  # Lightning calls this at each logged step
            self.finalize("running")

    @rank_zero_only
    def finalize(self, status: str) -> None:
        names = dict.fromkeys(["step", *(name for row in self._rows.values() for name in row)])
        with open_output(self.run.metrics_file) as stream:
            writer = csv.DictWriter(stream, names, lineterminator="\n")
            writer.writerow({name: escape_cell(name) for name in names})
            writer.writerows(row | {"step": step} for step, row in sorted(self._rows.items()))
        self._written_at = time.monotonic()
