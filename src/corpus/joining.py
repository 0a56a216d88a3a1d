"""The documents of an output folder as one corpus, and what each of them yielded."""

import csv
import logging
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from ..errors import InputError
from ..formats.documents.corpus import read_aligned
from ..formats.documents.document import Document, Languages
from ..formats.documents.spool import Spool
from ..formats.outputs import open_output
from ..formats.paths import format_suffix, name_skipped, visible_files
from ..formats.tables import escape_cell
from .folder import CorpusFolder

log = logging.getLogger(__name__)

_COLUMNS = (
    "document file source_sentences target_sentences pairs null_links source_yield target_yield mean_score "
    "pairs_with_problems error"
).split()


class Joined:
    """`files` are in the order of their names."""

    def __init__(self, folder: CorpusFolder, output: Path | None) -> None:
        self._folder, self._table, self._unreadable = folder, folder.path / "yield.csv", 0
        self._rows: list[dict[str, object]] = []
        visible = visible_files(folder.path)
        self.files = sorted((path for path in visible if format_suffix(path) == ".jsonl"), key=self._name)
        if not self.files:
            raise InputError(f"{folder.path} holds no .jsonl file. Name the --out-dir of nearkin align, or a file.")
        inside = output if output and output.resolve().is_relative_to(folder.path.resolve()) else None
        if inside and (format_suffix(inside) == ".jsonl" or inside.resolve() == self._table.resolve()):
            raise InputError(f"{output} would be taken for a part of {folder.path}. Name a file outside it.")
        if self._table.is_file() and not _is_a_yield_table(self._table):
            raise InputError(f"{self._table} would be overwritten, and nearkin did not write it. Move it.")
        others = sorted(set(visible) - {*self.files, self._table, output})
        name_skipped(folder.path, [path.relative_to(folder.path) for path in others], "they are not .jsonl files")

    def read(self, languages: Languages | None, encoding: str, advance: Callable[[int], object]) -> Spool[Document]:
        documents, errors = Spool[Document](), self._folder.errors()
        for file in self.files:
            advance(1)
            if (name := self._name(file)) in errors and self._folder.is_as_written(name):
                continue  # it is of an input that has changed since
            errors.pop(name, None)
            try:
                found = read_aligned(file, languages, encoding)
            except InputError as error:
                log.error("%s", error)
                self._unreadable += 1
                self._rows.append({"file": name, "error": str(error)})
                continue
            for document in found:
                documents.append(document)
                self._rows.append({"file": name} | _yield_of(document))
        if errors:
            log.warning("Documents that were not aligned, which %s lists: %d", self._table, len(errors))
        self._rows += [{"file": name, "error": error} for name, error in errors.items()]
        if not documents:
            self.conclude()
            raise InputError(f"No document of {self._folder.path} is aligned. Run nearkin align again.")
        return documents

    def conclude(self) -> None:
        """Writes `yield.csv`."""
        with open_output(self._table) as stream:
            table = csv.DictWriter(stream, _COLUMNS)
            table.writeheader()
            for row in sorted(self._rows, key=lambda row: str(row["file"])):
                table.writerow(
                    {name: escape_cell(cell) if isinstance(cell, str) else cell for name, cell in row.items()}
                )
        log.info("What each document yielded is in %s", self._table)
        if self._unreadable:
            raise InputError(f"Files that could not be read, which are named above: {self._unreadable}.")

    def _name(self, file: Path) -> str:
        return file.relative_to(self._folder.path).as_posix()


def _yield_of(document: Document) -> dict[str, object]:
    """A side's yield is the share of its sentences that are in a pair."""
    pairs = [link for link in document.links or [] if not link.is_null]
    scores = [score for link in pairs if (score := document.score_of(link)) is not None]
    row: dict[str, object] = {
        "document": document.id,
        "pairs": len(pairs),
        "null_links": len(document.links or []) - len(pairs),
        "mean_score": round(fmean(scores), 3) if scores else None,
        "pairs_with_problems": sum(bool(check.problems) for check in document.checks.values()),
    }
    for which, (name, lines) in enumerate((("source", document.source), ("target", document.target))):
        sentences = {number for number, line in enumerate(lines) if line.strip()}
        paired = sentences.intersection(number for link in pairs for number in link[:2][which])
        row |= {f"{name}_sentences": len(sentences), f"{name}_yield": round(len(paired) / max(len(sentences), 1), 3)}
    return row


def _is_a_yield_table(path: Path) -> bool:
    """Also after a spreadsheet has saved it again."""
    with path.open("rb") as stream:
        return b"source_yield" in stream.readline(1000)
