"""Tables of sentence pairs: which two columns hold the pair, and writing their rows back in the same form."""

import codecs
import csv
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path
from typing import IO, Any, Self

from ...errors import InputError
from ..columns import as_number
from ..languages import is_known_language
from ..paths import format_suffix
from ..rows import Row, fold
from ..sentence_pairs import PairReader
from ..tables import escape_cell, first_lines, possible_headers, read_table, tsv_cell

UNKNOWN_LANGUAGES = ("und-source", "und-target")
_WITH_A_HEADER = (".csv", ".tsv", ".txt", ".tab", ".xlsx")
_NAMED_BY_SIDE = (("source", "target"), ("src", "tgt"), ("src", "trg"), ("sentence1", "sentence2"))
_ALSO_WORDS = ("id", "no", "tag", "doc", "lang", "len", "num", "sum", "min", "sim", "loc", "new", "man", "cat", "ave")
_REMEDY = "Name the two columns by their languages, as ar and en, and give --src-lang and --tgt-lang."
_ROWS_A_GROUP = 8192
WriteRow = Callable[[dict[str, Any]], object]


@dataclass
class PairTable:
    path: Path
    reader: PairReader
    header: list[str]  # as the file spells it
    separator: str = "\t"

    @classmethod
    def open(cls, path: Path, languages: tuple[str, str] | None, encoding: str) -> Self:
        if format_suffix(path) in _WITH_A_HEADER:
            headers = list(possible_headers(first_lines(path, encoding)))
        elif (first := next(read_table(path, (), _REMEDY, encoding), None)) is not None:
            nested = first.get("translation")
            headers = [("", list(nested if isinstance(nested, dict) else first.fields))]
        else:
            headers = []
        for separator, header in headers:
            if columns := _pair_columns([name.strip() for name in header], languages):
                are_codes = all(map(is_known_language, columns))
                codes = languages or (columns if are_codes else UNKNOWN_LANGUAGES)
                return cls(path, PairReader(codes, columns, encoding), header, separator)
        found = next((f"Columns found: {', '.join(header)[:200]}." for _, header in headers if header), "It is empty.")
        raise InputError(f"{path}: no two columns can be told to hold the pairs. {found} {_REMEDY}")

    def rows(self) -> Iterator[tuple[Row, tuple[str, str]]]:
        for row in read_table(self.path, self.reader.columns, _REMEDY, self.reader.encoding):
            nested = row.get("translation")
            holder = Row(row.source, row.number, nested) if isinstance(nested, dict) else row
            for column in self.reader.columns:
                if not holder.has(column) or not isinstance(holder.get(column), str | None):
                    raise row.error("text is needed. Correct or remove the row.", column)
            source, target = (holder.get(column) or "" for column in self.reader.columns)
            yield row, (source, target)

    @contextmanager
    def writer(self, stream: IO[bytes], added: Sequence[str] = ()) -> Iterator[WriteRow]:
        """Takes the fields of this table's rows, and those that are `added`."""
        suffix = format_suffix(self.path)
        header = [*self.header, *(name for name in added if name not in map(fold, self.header))]
        if suffix == ".parquet":
            with _parquet_writer(self.path, stream, added) as write:
                yield write
        elif suffix in _WITH_A_HEADER:
            with _cell_writer(stream, None if suffix == ".xlsx" else self.separator) as write_cells:
                write_cells(header)
                yield lambda fields: write_cells([fields.get(fold(name), "") for name in header])
        else:
            with _json_writer(stream, as_array=suffix == ".json") as write:
                yield write


def _pair_columns(header: list[str], languages: tuple[str, str] | None) -> tuple[str, str] | None:
    names = set(map(fold, header))
    if languages is not None and names >= set(map(fold, languages)):
        return languages
    codes = [name for name in header if is_known_language(name)]
    codes = codes if len(codes) == 2 else [code for code in codes if code.lower() not in _ALSO_WORDS]
    by_side = next((columns for columns in _NAMED_BY_SIDE if names >= set(columns)), None)
    return by_side or ((codes[0], codes[1]) if len(codes) == 2 and languages is None else None)


@contextmanager
def _cell_writer(stream: IO[bytes], separator: str | None) -> Iterator[Callable[[Sequence[str]], object]]:
    if separator is None:
        from ..workbook import sheet_writer

        with sheet_writer(stream) as write:
            yield write
    elif separator == "\t":
        yield lambda cells: stream.write(("\t".join(_kept(cell, tsv_cell) for cell in cells) + "\n").encode())
    else:
        writer = csv.writer(codecs.getwriter("utf-8")(stream), delimiter=separator)
        yield lambda cells: writer.writerow([_kept(cell, escape_cell) for cell in cells])


def _kept(cell: str, escape: Callable[[str], str]) -> str:
    """A negative number is no formula."""
    return escape(cell) if as_number(cell) is None or cell != cell.strip() else cell


@contextmanager
def _json_writer(stream: IO[bytes], as_array: bool) -> Iterator[WriteRow]:
    separators = chain(["[\n"], repeat(",\n")) if as_array else repeat("")

    def write(fields: dict[str, Any]) -> None:
        stream.write((next(separators) + json.dumps(fields, ensure_ascii=False) + ("" if as_array else "\n")).encode())

    yield write
    if as_array:
        stream.write(b"[]\n" if next(separators) == "[\n" else b"\n]\n")


@contextmanager
def _parquet_writer(like: Path, stream: IO[bytes], added: Sequence[str]) -> Iterator[WriteRow]:
    import pyarrow.parquet

    schema = pyarrow.parquet.read_schema(like).remove_metadata()
    schema = pyarrow.schema([*schema, *((name, pyarrow.string()) for name in added if name not in schema.names)])
    waiting: list[dict[str, Any]] = []
    with pyarrow.parquet.ParquetWriter(stream, schema) as writer:

        def flush() -> None:
            writer.write_table(pyarrow.Table.from_pylist(waiting, schema))
            waiting.clear()

        def write(fields: dict[str, Any]) -> None:
            waiting.append(fields)
            if len(waiting) == _ROWS_A_GROUP:
                flush()

        yield write
        flush()
