"""Aligning all the documents of an input, one at a time, so that no document's links depend on its neighbours."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from ..errors import InputError
from ..formats.documents.document import Document
from ..formats.documents.inputs import RowInputs, TextInputs
from ..formats.documents.spool import Spool
from ..formats.paths import digest_of
from .entries import Entry, NoCounterpart, Pairing, Shard, digest_of_the_rest, pair_the_rest, row_entries, text_entries
from .folder import CorpusFolder

if TYPE_CHECKING:
    from ..alignment.aligner import Aligner

log = logging.getLogger(__name__)

Advance = Callable[[float], object]


class Batch:
    """A bad document is reported and skipped. Call `conclude` last, which raises if there was one."""

    def __init__(
        self,
        inputs: TextInputs | RowInputs,
        load: Callable[[], "Aligner"],
        min_score: float,
        progress: Callable[[int], AbstractContextManager[Advance]],
    ) -> None:
        self._inputs, self._aligner, self._min_score, self._progress = inputs, cache(load), min_score, progress
        self._counts = Counter[str]()
        self._folder: CorpusFolder | None = None

    def align_all(self) -> Sequence[Document]:
        entries = self._entries(Shard())
        if len(entries) == 1:  # a mistake in it is told before the model is loaded
            document = entries[0].read()
            entries = [entries[0]._replace(read=lambda: document)]
        return Spool(document for _, document in self._aligned(entries))

    def align_into(self, folder: CorpusFolder, shard: Shard) -> None:
        """Does what is missing from the folder, or has changed."""
        self._folder, made_from = folder, {}
        entries = self._entries(shard)
        folder.note_names(entry.name for entry in entries)
        entries = shard.share(entries)
        folder.remove_abandoned(entry.name for entry in entries)
        settings = digest_of(version("nearkin"), self._aligner().fingerprint(), self._min_score)
        for entry in entries:
            try:
                if folder.is_done(entry.name, digest := digest_of(settings, entry.digest())):
                    self._counts["done"] += 1
                else:
                    made_from[entry.name] = digest
            except InputError as error:
                self._skip(entry.name, error)
        log.info("Documents to align: %d. Done before: %d", len(made_from), self._counts["done"])
        for entry, document in self._aligned([entry for entry in entries if entry.name in made_from]):
            try:
                folder.write(entry.name, made_from[entry.name], document)
            except InputError as error:
                self._skip(entry.name, error)

    def conclude(self) -> None:
        counts = self._counts
        below = f", and {counts['below']} left out below --min-score" if self._min_score else ""
        log.info("%s: %d%s", "New links" if counts["done"] else "Links", counts["links"], below)
        if counts["faulty"]:
            log.info("Links with a problem, such as numbers that differ: %d", counts["faulty"])
        if counts["bad"]:
            raise InputError(f"Documents that were skipped, which are named above: {counts['bad']}. The rest is done.")

    def _entries(self, shard: Shard) -> Sequence[Entry]:
        """Those of all shards."""
        inputs, pairing = self._inputs, Pairing()
        if isinstance(inputs, RowInputs):
            return row_entries(inputs)
        if all(inputs.unpaired):
            encoder = self._aligner().encoder
            find = partial(pair_the_rest, inputs, encoder)
            if self._folder is None:
                pairing = find()
            else:
                key = digest_of(version("nearkin"), encoder.checksum(), digest_of_the_rest(inputs))
                pairing = Pairing(*self._folder.remembered(key, find))
        entries, of_lone_targets = text_entries(inputs, pairing)
        for error in shard.share(of_lone_targets):
            self._skip(None, error)
        return entries

    def _aligned(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Document]]:
        aligner = self._aligner()
        from torch import OutOfMemoryError

        with self._progress(sum(entry.size for entry in entries)) as advance:
            for entry in entries:
                try:
                    document = entry.read()
                except InputError as error:
                    self._skip(entry.name, error)
                    advance(entry.size)
                    continue
                a_line = entry.size / max(len(document.source) + len(document.target), 1)
                try:
                    (aligned,) = aligner.align_documents([document], partial(_by_size, advance, a_line), check=True)
                except (MemoryError, OutOfMemoryError):
                    self._skip(entry.name, InputError(f"{document.id} does not fit in memory. Align it in parts."))
                else:
                    yield entry, self._confident(aligned)

    def _confident(self, document: Document) -> Document:
        links = [link for link in document.links or [] if link.score >= self._min_score]
        faulty = sum(bool(check.problems) for check in document.checks.values())
        self._counts.update(links=len(links), below=len(document.links or []) - len(links), faulty=faulty)
        return replace(document, links=links)

    def _skip(self, name: str | None, error: InputError) -> None:
        is_bad = not isinstance(error, NoCounterpart)
        log.log(logging.ERROR if is_bad else logging.WARNING, "%s", error)
        self._counts["bad"] += is_bad
        if self._folder is not None and name is not None:
            self._folder.note_error(name, error)


def _by_size(advance: Advance, size_of_a_line: float, lines: float) -> None:
    advance(lines * size_of_a_line)
