"""Rows of JSON Lines, Parquet, CSV, TSV or XLSX, and cells that a spreadsheet shows as text."""

import csv
import logging
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat, tee
from pathlib import Path

from ..errors import InputError
from .paths import format_suffix
from .rows import Row, fold, read_json_rows
from .text import DEFAULT_ENCODING, MAX_LINE_CHARACTERS, read_lines, require_text_format

log = logging.getLogger(__name__)

TABLE_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
_SEPARATORS = "\t,;|"
_HEADER_WITHIN = 30
# Leading apostrophes count as part of a formula, so that a text which begins with one survives the round trip.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_Record = tuple[int, list[str], str]  # its first line's number, its cells and its text
_TSV_CELL = re.compile(r'\t("(?:[^"]|"")*+"(?=\t|$)|[^\t]*)')
Cell = str | int | float
_WHOLE = re.compile(r"[+-]?[0-9]{1,18}")
_DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def escape_cell(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def tsv_cell(text: str) -> str:
    """One row a line. Quoted only where a spreadsheet would otherwise misread the cell."""
    cell = escape_cell(re.sub(r"[\r\n]+", " ", text))
    return '"{}"'.format(cell.replace('"', '""')) if "\t" in cell or cell.startswith('"') else cell


def read_table(path: Path, columns: Sequence[str], remedy: str, encoding: str = DEFAULT_ENCODING) -> Iterator[Row]:
    """The rows of a table. In CSV and TSV, the header is the first line that holds `columns`."""
    suffix = format_suffix(path)
    if suffix == ".xlsx":
        return _read_workbook(path, columns, remedy)
    require_text_format(path)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return read_json_rows(path, encoding)
    if suffix == ".parquet":
        return _read_parquet(path)
    if suffix in (".csv", ".tsv", ".txt", ".tab"):
        return _read_separated(path, columns, remedy, encoding)
    raise InputError(f"{path}: the format {suffix!r} is unknown. Save it as one of {', '.join(TABLE_SUFFIXES)}.")


def naming_unused_columns(rows: Iterator[Row], used: Collection[str]) -> Iterator[Row]:
    """The rows of one file, with a notice of the first one's other columns."""
    for row in islice(rows, 1):
        name_unused_columns(row.source, [name for name in row.fields if fold(name) not in map(fold, used)])
        yield row
    yield from rows


def name_unused_columns(source: object, columns: Iterable[str]) -> None:
    if named := [name for name in columns if name and not re.fullmatch(r"_\d+", name)]:
        log.info("Columns of %s that are not used: %s", source, ", ".join(named))


def _read_parquet(path: Path) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        batches = pyarrow.parquet.ParquetFile(path).iter_batches(4096)
        for number, fields in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), start=1):
            yield Row(str(path), number, fields)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a whole Parquet file ({error}). Copy or export it again.") from error


def _read_workbook(path: Path, columns: Sequence[str], remedy: str) -> Iterator[Row]:
    from .workbook import read_sheet

    rows = read_sheet(path)
    head = list(islice(rows, _HEADER_WITHIN))
    start, _, header = _find_header(path, [*map(_as_a_line, head)], columns, remedy)
    for number, values in enumerate(chain(head[start + 1 :], rows), start=start + 2):
        cells = ["" if value is None else str(value) for value in values]
        if any(cell.strip() for cell in cells):
            names = _distinct([*header, *[""] * (len(cells) - len(header))])
            yield Row(str(path), number, dict(zip(names, chain(cells, repeat("")), strict=False)), values)


def _as_a_line(values: Sequence[object]) -> str:
    return "\t".join(tsv_cell("" if value is None else str(value)) for value in values)


def _distinct(header: Sequence[str]) -> list[str]:
    """A second `note` is `note_2`, and a second column with no name is `_2`."""
    counts = Counter[str]()
    names = []
    for name in header:
        counts[name] += 1
        names.append(name if counts[name] == 1 else f"{name}_{counts[name]}")
    return names


def first_lines(path: Path, encoding: str) -> list[str]:
    """Those of a CSV, TSV or XLSX file among which its header is looked for."""
    if format_suffix(path) != ".xlsx":
        return list(islice(read_lines(path, encoding), _HEADER_WITHIN))
    from .workbook import read_sheet

    return [*map(_as_a_line, islice(read_sheet(path), _HEADER_WITHIN))]


def possible_headers(lines: Sequence[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Each line with each separator, and its cells as the file spells them."""
    for line in lines:
        for separator in _SEPARATORS:
            yield line, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _read_separated(path: Path, columns: Sequence[str], remedy: str, encoding: str) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    lines = read_lines(path, encoding)
    head = list(islice(lines, _HEADER_WITHIN))
    start, separator, header = _find_header(path, head, columns, remedy)
    body = chain(head[start + 1 :], lines)
    if separator == "\t":
        records = _tsv_records(body, all_quoted=head[start].startswith('"'))
    else:
        records = _csv_records(path, body, separator, start + 1)
    width = max(index for index, name in enumerate(header) if name) + 1
    names = _distinct(header[:width])
    for offset, cells, text in records:
        named = [fold(cell) for cell in cells]
        if not any(named) or named == header:
            continue
        row = Row(str(path), start + 1 + offset, dict(zip(names, map(unescape_cell, cells), strict=False)), text)
        if len(cells) < width or any(named[width:]):
            raise row.error(
                f"{len(cells)} cells under a header of {width}. A cell that holds {separator!r} needs double quotes; "
                "for text with line breaks, use CSV or JSON Lines."
            )
        yield row


def _find_header(path: Path, head: list[str], columns: Sequence[str], remedy: str) -> tuple[int, str, list[str]]:
    wanted = [fold(column) for column in columns]
    for index, line in enumerate(head):
        for separator in _SEPARATORS:
            header = [fold(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
            if all(column in header for column in wanted):
                if repeated := [column for column in wanted if header.count(column) > 1]:
                    raise InputError(f"{path}, row {index + 1}: two columns are named {repeated[0]}. Rename one.")
                if above := [each for each in head[:index] if each.strip(f' "{_SEPARATORS}')]:
                    log.info("%s: lines above the header, left out: %d, such as %r", path, len(above), above[0][:100])
                return index, separator, header
    first = next((line for line in head if line.strip()), None)
    if first is None:
        raise InputError(f"{path}: the file is empty. It needs a header with {' and '.join(columns)}, then rows.")
    found = ", ".join(re.split(f"[{_SEPARATORS}]", first[:200]))
    raise InputError(f"{path}: no header names the columns {' and '.join(columns)}. Columns found: {found}. {remedy}")


def _csv_records(path: Path, lines: Iterator[str], separator: str, skipped: int) -> Iterator[_Record]:
    lines, again = tee(lines)
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, strict=True, skipinitialspace=True)
    begins = 1
    try:
        for cells in reader:
            yield begins, cells, "\n".join(islice(again, reader.line_num + 1 - begins))
            begins = reader.line_num + 1
    except csv.Error as error:
        raise Row(str(path), skipped + begins, {}).error(
            f"broken quoting ({error}). Close the quote, and double each quote inside a cell."
        ) from error


def _tsv_records(lines: Iterator[str], all_quoted: bool) -> Iterator[_Record]:
    """Corpora in TSV rarely quote, and their sentences often begin with a quotation mark, which `csv` would eat.

    So quotes are syntax only where a writer needed them: around a tab or a doubled quote, or on every cell.
    """
    for number, line in enumerate(lines, start=1):
        cells = _TSV_CELL.findall(f"\t{line}")
        for index, cell in enumerate(cells):
            quoted = re.fullmatch(r'"((?:[^"]|"")*+)"', cell)
            if quoted and (all_quoted or '"' in quoted[1] or "\t" in quoted[1]):
                cells[index] = quoted[1].replace('""', '"')
        yield number, cells, line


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
