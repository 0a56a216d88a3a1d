"""The first sheet of an XLSX workbook. Every text that is written stays text, even if it looks like a formula."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from ..errors import InputError
from .office_zip import checked_zip

log = logging.getLogger(__name__)

_MOST_ROWS, _LONGEST_CELL = 1_048_576, 32_767  # Excel's own limits


def read_sheet(path: Path) -> Iterator[tuple[Any, ...]]:
    """A formula gives the value that was saved with it. openpyxl parses with defusedxml, so no entity is resolved."""
    with checked_zip(path), path.open("rb") as stream:
        first, *others = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
        if others:
            log.warning("%s: only the first sheet is read, not %s.", path, ", ".join(each.title for each in others))
        first.reset_dimensions()  # some programs store wrong ones, which would hide rows
        yield from first.iter_rows(values_only=True)


@contextmanager
def sheet_writer(stream: IO[bytes]) -> Iterator[Callable[[Sequence[Any]], None]]:
    book = openpyxl.Workbook(write_only=True)
    sheet, rows, replaced = book.create_sheet("pairs"), 0, 0

    def as_cell(value: Any) -> Any:
        nonlocal replaced
        if not isinstance(value, str):
            return value
        if len(value) > _LONGEST_CELL:
            raise InputError(f"A text is past the {_LONGEST_CELL:,} characters of an Excel cell. Use another format.")
        text, count = ILLEGAL_CHARACTERS_RE.subn(" ", value.replace("\uffff", "\0").replace("\ufffe", "\0"))
        cell, replaced = WriteOnlyCell(sheet, text), replaced + count
        cell.data_type = "s"
        return cell

    def write(values: Sequence[Any]) -> None:
        nonlocal rows
        if (rows := rows + 1) > _MOST_ROWS:
            raise InputError(f"An Excel sheet holds {_MOST_ROWS:,} rows, and there are more. Use another format.")
        sheet.append([as_cell(value) for value in values])

    yield write
    book.save(stream)
    if replaced:
        log.warning("%d control characters that a workbook cannot hold became spaces.", replaced)
