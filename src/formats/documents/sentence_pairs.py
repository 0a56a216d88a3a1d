"""Sentence pairs out of rows of any shape: two columns, chat rows, aligned documents, memories or parallel texts."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

import regex
import xxhash

from ...errors import InputError
from ..chat_message import ChatMessage
from ..languages import base_language, codes_for, english_name, looks_swapped, normalise, require_language_pair
from ..paths import PathSpec, find_files, format_suffix
from ..rows import Row
from ..tables import TABLE_SUFFIXES, naming_unused_columns, read_table
from .document import document_of
from .left_out import LeftOut
from .memories import MEMORY_SUFFIXES, read_units
from .parallel_texts import read_line_pairs, texts_beside

_NOT_A_WORD = regex.compile(r"[^\p{L}\p{N}\p{M}]+")
_ROWS_CHECKED_FOR_SWAP = 200


def sentence_key(text: str) -> int:
    """Equal for sentences that differ only in letter case, punctuation or vowel signs."""
    words = _NOT_A_WORD.sub("", (text if text.isascii() else normalise(text)).casefold())
    return xxhash.xxh3_64_intdigest((words or text).encode()) >> 1


@dataclass(frozen=True)
class PairReader:
    """Yields (source, target). A row that holds no pair gives two empty strings, so that it can be counted."""

    languages: tuple[str, str]
    columns: tuple[str, str]
    encoding: str

    @classmethod
    def of_settings(cls, languages: Any, columns: Any, encoding: str) -> Self:
        """`columns` is a list, a mapping from the languages, or None if the codes name the columns."""
        if isinstance(columns, Mapping) and isinstance(languages, list | tuple) and set(columns) <= set(languages):
            columns = [columns.get(code, code) for code in languages]
        for name, value in (("languages", languages), ("columns", columns or languages)):
            if not isinstance(value, list | tuple) or len(value) != 2:
                raise InputError(f"data.{name} is {value!r}. Give a list of two, as in data.{name}=[ar,en].")
        first, second = map(str, columns or languages)
        return cls(require_language_pair(*languages), (first, second), encoding)

    @property
    def _remedy(self) -> str:
        return f"Name the {' and '.join(self.languages)} columns with data.columns=[A,B], or set data.languages."

    def read(self, path: Path) -> Iterator[tuple[str, str]]:
        if texts := texts_beside(path, self.columns):
            return self._pairs_in(path, read_line_pairs(*texts, self.encoding))
        if format_suffix(path) in MEMORY_SUFFIXES:
            return self._pairs_in(path, self._units_of(path))
        rows = read_table(path, self.columns, self._remedy, self.encoding)
        used = (*self.columns, "messages", "translation", "links")
        return self.pairs(naming_unused_columns(rows, used), str(path))

    def _units_of(self, path: Path) -> Iterator[list[str | None]]:
        for unit in read_units(path, left_out := LeftOut()):
            yield [unit.texts.get(code or "") for code in codes_for(self.columns, unit.texts)]
        left_out.report(path)

    def _pairs_in(self, path: Path, pairs: Iterable[Sequence[str | None]]) -> Iterator[tuple[str, str]]:
        numbered = enumerate(pairs, start=1)
        rows = (Row(str(path), number, dict(zip(self.columns, pair, strict=True))) for number, pair in numbered)
        return self.pairs(rows, str(path))

    def find(self, spec: PathSpec) -> list[Path]:
        """The files to read. Of two parallel texts that is the source, whichever of them was named."""
        return list(dict.fromkeys(self.parts_of(file)[0] for file in find_files(spec, TABLE_SUFFIXES)))

    def parts_of(self, path: Path) -> Sequence[Path]:
        return texts_beside(path, self.columns) or [path]

    def pairs(self, rows: Iterator[Row], name: str) -> Iterator[tuple[str, str]]:
        pairs = (pair for row in rows for pair in self._pairs_of(row))
        head = list(islice(pairs, _ROWS_CHECKED_FOR_SWAP))
        if 2 * sum(looks_swapped(*pair, self.languages) for pair in head) > sum(map(all, head)):
            raise InputError(
                f"{name}: the columns look swapped: {self.columns[0]} holds {english_name(self.languages[1])} text. "
                f"Swap them, or set data.columns=[{self.columns[1]},{self.columns[0]}]."
            )
        return chain(head, pairs)

    def _pairs_of(self, row: Row) -> Sequence[tuple[str, str]]:
        cells = [row.get(column, row) for column in self.columns]
        if cells[0] is row or cells[1] is row:
            if row.has("messages"):
                return [self._chat_pair(row)]
            if isinstance(row.get("translation"), dict):
                return self._pairs_of(Row(row.source, row.number, row.get("translation")))
            raise row.error(
                f"the columns {' and '.join(self.columns)} are needed. Columns found: {', '.join(row.fields)}. "
                f"{self._remedy}"
            )
        if isinstance(cells[0], list) and isinstance(cells[1], list):
            document = document_of(row, self.columns, gold=True)
            return [_both_or_neither(*document.texts(link)) for link in document.links or []]
        for column, cell in zip(self.columns, cells, strict=True):
            if not isinstance(cell, str | None):
                raise row.error(f"text is needed, but it is {type(cell).__name__}. Correct or remove the row.", column)
        return [_both_or_neither(cells[0] or "", cells[1] or "")]

    def _chat_pair(self, row: Row) -> tuple[str, str]:
        messages = row.get("messages") or []
        if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
            raise row.error("a list of {role, content} objects is needed.", "messages")
        turns = {message.named_role: message.content for message in map(ChatMessage.of, messages)}
        system, asked, answered = (turns.get(role) for role in ("system", "user", "assistant"))
        if len(messages) != 3 or not (isinstance(system, str) and isinstance(asked, str) and isinstance(answered, str)):
            return "", ""
        into = [
            re.search(
                rf"\b(in)?to\s+((?!from\b)\w+\s+){{0,2}}?({re.escape(english_name(code))}|{base_language(code)}|{re.escape(code)})\b",
                system,
                re.I,
            )
            for code in self.languages
        ]
        if bool(into[0]) == bool(into[1]):
            return "", ""
        return _both_or_neither(*((answered, asked) if into[0] else (asked, answered)))


def _both_or_neither(source: str, target: str) -> tuple[str, str]:
    return (source.strip(), target.strip()) if source.strip() and target.strip() else ("", "")
