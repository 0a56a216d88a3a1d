"""Tables of sentence pairs: which two columns hold the pair, and writing their rows back in the same form."""

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, count, repeat
from pathlib import Path
from typing import IO, Any, Self

from babel import localedata

from ...errors import InputError
from ..languages import base_language, codes_for, is_known_language
from ..paths import format_suffix
from ..rows import Row, fold
from ..tables import first_lines, possible_headers, read_table
from .sentence_pairs import PairReader

UNKNOWN_LANGUAGES = ("und-source", "und-target")
_WITH_A_HEADER = (".csv", ".tsv", ".txt", ".tab", ".xlsx")
_NAMED_BY_SIDE = (("source", "target"), ("src", "tgt"), ("src", "trg"), ("sentence1", "sentence2"))
_ALSO_WORDS = ("id", "no", "tag", "doc", "lang", "len", "num", "sum", "min", "sim", "loc", "new", "man", "cat", "ave")
_ALSO_SAID = ("hi", "ja", "si", "ne", "da", "he", "we", "so", "to", "or", "is", "as", "am", "be", "my", "yo", "tu")
_REMEDY = (
    "Give it a header that names the two columns by their languages, as ar and en, and give --src-lang and --tgt-lang."
)
_ROWS_A_GROUP = 8192
WriteFields = Callable[[dict[str, Any]], object]
WriteRow = Callable[[Row, str | None], object]  # with its reason for rejection


@dataclass
class PairTable:
    path: Path
    reader: PairReader
    header: list[str]  # as the file spells it
    separator: str = "\t"
    header_line: str = ""

    @classmethod
    def open(cls, path: Path, languages: tuple[str, str] | None, encoding: str) -> Self:
        if format_suffix(path) in _WITH_A_HEADER:
            headers = list(possible_headers(first_lines(path, encoding)))
        elif (first := next(read_table(path, (), _REMEDY, encoding), None)) is not None:
            nested = first.get("translation")
            headers = [("", "", list(nested if isinstance(nested, dict) else first.fields))]
        else:
            headers = []
        for line, separator, header in headers:
            if columns := _pair_columns([name.strip() for name in header], languages):
                are_codes = all(map(is_known_language, columns))
                codes = languages or (columns if are_codes else UNKNOWN_LANGUAGES)
                return cls(path, PairReader(codes, columns, encoding), header, separator, line)
        found = next(
            (f"Columns found: {', '.join(header)[:200]}." for _, _, header in headers if header), "It is empty."
        )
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
    def writer(self, stream: IO[bytes], with_reasons: bool = False) -> Iterator[WriteRow]:
        """Writes this table's rows as they came."""
        suffix, taken = format_suffix(self.path), set(map(fold, self.header))
        free = (name for name in chain(["reason"], map("reason_{}".format, count(2))) if name not in taken)
        added = [next(free)] if with_reasons else []
        if suffix == ".xlsx":
            from ..workbook import sheet_writer

            with sheet_writer(stream) as append:
                append([*self.header, *added])

                def write_values(row: Row, reason: str | None) -> None:
                    values = list(row.as_written or ())
                    append([*values, *[None] * (len(self.header) - len(values)), reason])

                yield write_values
        elif suffix in _WITH_A_HEADER:
            stream.write(self._line(self.header_line, *added).encode())
            yield lambda row, why: stream.write(self._line(str(row.as_written), why).encode())
        else:
            is_parquet = suffix == ".parquet"
            with (
                parquet_writer(stream, _schema_of(self.path, added))
                if is_parquet
                else _json_writer(stream, suffix == ".json") as write
            ):
                yield lambda row, why: write(row.fields | dict.fromkeys(added, why))

    def _line(self, text: str, last: str | None = None) -> str:
        """With one more cell, which follows the header's last named column however many empty cells the line has."""
        if last is not None:
            bare = text.rstrip(self.separator)
            quoted = csv.reader([bare], delimiter=self.separator, skipinitialspace=True)
            cells = len(bare.split("\t") if self.separator == "\t" else next(quoted, []))
            width = max(place for place, name in enumerate(self.header) if name.strip()) + 1
            text = bare + self.separator * max(width - cells + 1, 1) + last
        return text + ("\n" if self.separator == "\t" else "\r\n")


def _pair_columns(header: list[str], languages: tuple[str, str] | None) -> tuple[str, str] | None:
    names, codes = set(map(fold, header)), [name for name in header if is_known_language(name)]
    if languages is not None and names >= set(map(fold, languages)):
        return languages
    if by_side := next((columns for columns in _NAMED_BY_SIDE if names >= set(columns)), None):
        return by_side
    codes = [code for code in codes if _looks_like_a_code(code, is_needed=len(codes) == 2)]
    source, target = codes_for(languages, codes) if languages else codes if len(codes) == 2 else (None, None)
    return (source, target) if source and target else None


def _looks_like_a_code(name: str, is_needed: bool) -> bool:
    """A row of short words, such as "No, Non", is no header, though each word is some language's code."""
    if name.istitle() and name.isalpha():
        return name.lower() not in _ALSO_WORDS + _ALSO_SAID and localedata.exists(base_language(name))
    return is_needed or name.lower() not in _ALSO_WORDS


@contextmanager
def _json_writer(stream: IO[bytes], as_array: bool) -> Iterator[WriteFields]:
    separators = chain(["[\n"], repeat(",\n")) if as_array else repeat("")

    def write(fields: dict[str, Any]) -> None:
        stream.write((next(separators) + json.dumps(fields, ensure_ascii=False) + ("" if as_array else "\n")).encode())

    yield write
    if as_array:
        stream.write(b"[]\n" if next(separators) == "[\n" else b"\n]\n")


def _schema_of(path: Path, added: Sequence[str]) -> Any:
    import pyarrow.parquet

    schema = pyarrow.parquet.read_schema(path).remove_metadata()
    return pyarrow.schema([*schema, *((name, pyarrow.string()) for name in added if name not in schema.names)])


@contextmanager
def parquet_writer(stream: IO[bytes], schema: Any) -> Iterator[WriteFields]:
    import pyarrow.parquet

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
