"""The named columns of a table, each of which holds texts or numbers."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from .rows import Row

Cell = str | int | float
_WHOLE = re.compile(r"[+-]?[0-9]{1,18}")
_DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def as_number(text: str) -> int | float | None:
    """None if the text is no number. A comma is never read, since 1,500 has two meanings."""
    text = text.strip()
    if text.lower() in ("true", "false"):
        return int(text.lower() == "true")
    return int(text) if _WHOLE.fullmatch(text) else float(text) if _DECIMAL.fullmatch(text) else None


def read_cells(rows: Iterable[Row], columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[list[Cell]]:
    """Each row's cells. A column holds numbers if it is `numeric`, or if its format says so of its first cell."""
    holds_numbers: dict[str, bool] = dict.fromkeys(numeric, True)
    for row in rows:
        for name in columns:
            holds_numbers.setdefault(name, isinstance(row.get(name), int | float))
        yield [_number(row, name, name in numeric) if holds_numbers[name] else _text(row, name) for name in columns]


def _text(row: Row, name: str) -> str:
    cell = row.get(name)
    if isinstance(cell, int | float):
        raise row.error(f"text is needed, as in the first row. For numbers, set data.numeric=[{name}].", name)
    if not isinstance(cell, str) or not cell.strip():
        raise row.error(f"text is needed. Columns found: {', '.join(row.fields)}.", name)
    return cell


def _number(row: Row, name: str, may_be_text: bool) -> int | float:
    cell = row.get(name)
    number = as_number(cell) if isinstance(cell, str) and may_be_text else cell
    if not isinstance(number, int | float) or not math.isfinite(number):
        raise row.error(f"a number such as 3 or 0.5 is needed, but it is {str(cell)[:40]!r}. Correct the row.", name)
    return int(number) if isinstance(number, bool) else number
