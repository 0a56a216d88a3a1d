"""Tables for the terminal."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], bold: object = None) -> None:
    """Floats get four decimals, and None no text. The row that begins with `bold` stands out."""
    table = Table(*header)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        cells = (f"{cell:.4f}" if isinstance(cell, float) else "" if cell is None else str(cell) for cell in row)
        table.add_row(*cells, style="bold" if row[0] == bold else None)
    Console(markup=False, highlight=False, emoji=False).print(table)
