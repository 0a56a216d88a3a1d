"""What a sweep ends with: its tables and its page in its folder, and its findings in the terminal."""

import csv
import re
from pathlib import Path
from typing import Any

from ..formats.outputs import open_output
from ..formats.tables import escape_cell
from ..reports.page import png
from ..reports.sweep import plot_sweep, write_sweep_report
from ..reports.sweep_tables import print_sweep
from ..storage.atomic import atomic_file
from ..storage.sweep_folder import SweepFolder
from .result import SweepResult

_EFFECT_COLUMNS = ("key", "value", "against", "effect", "low", "high")


def summarise_sweep(folder: SweepFolder) -> None:
    sweep = SweepResult.load(folder.path)
    _write_rows(folder.summary_file, sweep.jobs)
    _write_rows(folder.settings_file, sweep.settings)
    _write_rows(folder.effects_file, sweep.effects, _EFFECT_COLUMNS)
    if sweep.runs:
        with atomic_file(folder.plot_file) as partial:
            partial.write_bytes(png(plot_sweep(sweep.studies[0]["jobs"])))
    write_sweep_report(sweep, folder.report_file)
    print_sweep(sweep)
    print(f"The report is {folder.report_file}")


def _write_rows(file: Path, rows: list[dict[str, Any]], columns: tuple[str, ...] = ()) -> None:
    with open_output(file) as stream:
        names = dict.fromkeys([*columns, *(name for row in rows for name in row)])
        writer = csv.DictWriter(stream, names, lineterminator="\n")
        writer.writerow({name: escape_cell(name) for name in names})
        writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)


def _cell(value: Any) -> Any:
    """A swept value may be a negative number, which is no formula."""
    return escape_cell(value) if isinstance(value, str) and not re.fullmatch(r"-[\d.]+(e[+-]?\d+)?", value) else value
