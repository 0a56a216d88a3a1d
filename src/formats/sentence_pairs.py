"""Sentence pairs out of rows of any shape: two columns, chat rows, or aligned documents."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import regex
import xxhash

from ..errors import InputError
from .chat_message import ChatMessage
from .documents.document import document_of
from .languages import base_language, english_name, looks_swapped, normalise
from .rows import Row
from .tables import naming_unused_columns, read_table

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

    @property
    def _remedy(self) -> str:
        return f"Name the {' and '.join(self.languages)} columns with data.columns=[A,B], or set data.languages."

    def read(self, path: Path) -> Iterator[tuple[str, str]]:
        rows = read_table(path, self.columns, self._remedy, self.encoding)
        return self.pairs(naming_unused_columns(rows, (*self.columns, "messages", "translation", "links")), str(path))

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
