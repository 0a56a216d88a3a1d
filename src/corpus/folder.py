"""The `--out-dir` of `align`: a JSON Lines file for each document, and a hidden record of what each was made from.

A record is written before its file, and knows the file that it replaces. So a process may die between any two writes,
and since no two documents share a file, shards need no lock.
"""

import io
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from ..errors import InputError
from ..formats.documents.corpus import read_aligned
from ..formats.documents.document import Document
from ..formats.documents.left_out import quietly
from ..formats.documents.writers import write_jsonl
from ..formats.overwriting import confirmed_in
from ..formats.paths import RECORDS
from ..formats.text import DEFAULT_ENCODING
from ..storage.atomic import UNENCODABLE, remove_abandoned, require_place_for_a_file, write_text

log = logging.getLogger(__name__)

_MOST_NAMED = 20


class Record(NamedTuple):
    made_from: str | None = None  # a digest of the inputs and the settings
    written: str | None = None  # a digest of the file
    replaced: str | None = None  # and of the one before it
    error: str | None = None  # why the last run could not align the document


class CorpusFolder:
    """A document's `name` is its file's path from the folder, such as `novels/emma.jsonl`."""

    def __init__(self, path: Path) -> None:
        require_place_for_a_file(path / RECORDS / "pairing")
        self.path, self._records = path, path / RECORDS

    def is_done(self, name: str, made_from: str) -> bool:
        """A file that a person has corrected since is done too."""
        record, found = self._record(name), self._digest(name)
        if found is None or record.made_from != made_from or (found != record.written and self._is_spare(name)):
            return False
        self.forget_error(name)
        return True

    def write(self, name: str, made_from: str, document: Document) -> None:
        write_jsonl([document], text := io.StringIO())
        found, written = self._digest(name), xxhash.xxh3_128_hexdigest(text.getvalue().encode(errors=UNENCODABLE))
        if found not in (None, written) and not self._is_spare(name):
            raise InputError(
                f"{self.path / name} would be overwritten, and is not as nearkin wrote it. Move it, or delete it."
            )
        require_place_for_a_file(self.path / name)
        self._write_record(name, Record(made_from, written, found))
        write_text(self.path / name, text.getvalue())

    def note_error(self, name: str, error: InputError) -> None:
        """An earlier file stays, since the cause may be a slip in the command."""
        self._write_record(name, self._record(name)._replace(error=str(error)))

    def forget_error(self, name: str) -> None:
        if (record := self._record(name)).error:
            self._write_record(name, record._replace(error=None))

    def errors(self) -> dict[str, str]:
        return {name: error for name in self._recorded() if (error := self._record(name).error)}

    def note_names(self, names: Iterable[str]) -> None:
        """Of all the input's documents. Other documents' files are named, and never removed."""
        gone = sorted(set(self._recorded()).difference(names))
        kept = [name for name in gone if (self.path / name).exists()]
        for name in set(gone).difference(kept):
            (self._records / f"{name}.json").unlink(missing_ok=True)
        if kept:
            log.warning(
                "Files in %s that come from no document of this input, and that convert will join too: %d, such as %s",
                self.path,
                len(kept),
                ", ".join(kept[:_MOST_NAMED]),
            )

    def is_as_written(self, name: str) -> bool:
        record = self._record(name)
        return self._digest(name) in {record.written, record.replaced} - {None}

    def remembered(self, key: str, compute: Callable[[], Any]) -> Any:
        """The pairing by content, which every shard needs whole."""
        file = self._records / "pairing"
        with suppress(OSError, ValueError, KeyError):
            return json.loads(file.read_bytes())[key]
        write_text(file, json.dumps({key: (value := compute())}))
        return value

    def remove_abandoned(self, names: Iterable[str]) -> None:
        remove_abandoned(path for name in names for path in (self.path / name, self._records / f"{name}.json"))

    def _is_spare(self, name: str) -> bool:
        """True of nearkin's own file, and of one that was its own and is now damaged, with no corrections in it."""
        if self.is_as_written(name):
            return True
        try:
            with quietly():
                read_aligned(self.path / name, None, DEFAULT_ENCODING)
        except InputError:
            return self._record(name).written is not None and not confirmed_in(self.path / name)
        return False

    def _digest(self, name: str) -> str | None:
        return xxhash.xxh3_128_hexdigest((self.path / name).read_bytes()) if (self.path / name).is_file() else None

    def _recorded(self) -> Iterator[str]:
        for file in self._records.rglob("*.jsonl.json"):
            yield file.relative_to(self._records).as_posix().removesuffix(".json")

    def _record(self, name: str) -> Record:
        try:
            return Record(**json.loads((self._records / f"{name}.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return Record()

    def _write_record(self, name: str, record: Record) -> None:
        write_text(self._records / f"{name}.json", json.dumps(record._asdict()) + "\n")
