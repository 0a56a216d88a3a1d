"""Tables and sentences for the terminal."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table

_WIDTH_IN_A_FILE = 200


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], bold: object = None) -> None:
    """Floats get four decimals, and None no text. The row that begins with `bold` stands out."""
    table = Table(*header)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        cells = (f"{cell:.4f}" if isinstance(cell, float) else "" if cell is None else str(cell) for cell in row)
        table.add_row(*cells, style="bold" if row[0] == bold else None)
    width = None if sys.stdout.isatty() else _WIDTH_IN_A_FILE
    Console(markup=False, highlight=False, emoji=False, width=width).print(table)


def gain_on_test(result: dict[str, Any]) -> str:
    """What training bought on the test set, or nothing if that is unknown or the model is the warm start."""
    metric, interval = result["metric"], result["test_gain_interval"]
    if metric not in result["warm_start_test"] or not result["best_step"]:
        return ""
    moved = f"On test, {metric} went from {result['warm_start_test'][metric]:.4f} to {result['test'][metric]:.4f}"
    return f"{moved} (95% interval of the gain {interval[0]:+.4f} to {interval[1]:+.4f})." if interval else f"{moved}."
