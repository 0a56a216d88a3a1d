"""A file of pairs, sorted into two of its own format: those that are kept, and those that are rejected."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, TextIO, cast

from ...errors import InputError
from ..paths import format_suffix
from .corpus import holds_documents, read_corpus
from .document import Document, LinkCheck
from .memories import MEMORY_SUFFIXES
from .pair_tables import PairTable
from .writers import WRITERS

Languages = tuple[str, str]
# It is given items with their pairs, and the pairs' languages. It gives each item back with its check.
Judge = Callable[[Iterable[tuple[Any, tuple[str, str]]], Languages], Iterator[tuple[Any, LinkCheck]]]


class PairFile:
    """A table streams. Aligned documents and translation memories are held in memory."""

    def __init__(self, path: Path, languages: Languages | None, encoding: str) -> None:
        if not path.is_file():
            raise InputError(f"{path}: no such file. Name one file of pairs.")
        self.suffix, self._table, self._documents = format_suffix(path), None, []
        if self.suffix in MEMORY_SUFFIXES or holds_documents(path, encoding):
            self._documents = read_corpus(path, None, languages, encoding)
        else:
            self._table = PairTable.open(path, languages, encoding)

    def sort(self, judge: Judge, kept: IO[bytes], rejected: IO[bytes] | None) -> Iterator[str | None]:
        """Yields each pair's reason for rejection, or None."""
        if self._table is None:
            yield from self._sort_links(judge, kept, rejected)
            return
        with ExitStack() as stack:
            keep = stack.enter_context(self._table.writer(kept))
            reject = stack.enter_context(self._table.writer(rejected, ["reason"])) if rejected else lambda fields: None
            for row, check in judge(self._table.rows(), self._table.reader.languages):
                if check.problems:
                    reject(row.fields | {"reason": check.problems[0]})
                else:
                    keep(row.fields)
                yield next(iter(check.problems), None)

    def _sort_links(self, judge: Judge, kept: IO[bytes], rejected: IO[bytes] | None) -> Iterator[str | None]:
        """Every document goes to both files, each with its share of the links."""
        good, bad = ([replace(each, links=[], checks=dict(each.checks)) for each in self._documents] for _ in range(2))
        for languages in dict.fromkeys(each.languages for each in self._documents):
            entries = (
                ((number, link), each.texts(link))
                for number, each in enumerate(self._documents)
                for link in (each.links or [] if each.languages == languages else [])
            )
            for (number, link), check in judge(entries, languages):
                document = (bad if check.problems else good)[number]
                assert document.links is not None
                document.links.append(link)
                document.checks[link[:2]] = check._replace(reason=next(iter(check.problems), None))
                yield document.checks[link[:2]].reason
        for documents, stream in ((good, kept), (bad, rejected)):
            if stream is not None:
                self._write(documents, stream)

    def _write(self, documents: list[Document], stream: IO[bytes]) -> None:
        name = {".xlf": "xliff", ".ndjson": "jsonl"}.get(self.suffix, self.suffix[1:])
        WRITERS[name](documents, cast(TextIO, codecs.getwriter("utf-8")(stream)))
