"""Aligned documents as text in any format: TSV, CSV, JSON Lines, JSON, links, TMX or XLIFF."""

import csv
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TextIO

from ...errors import InputError
from ..columns import as_number
from ..tables import escape_cell, tsv_cell
from .document import OF_A_LINK, Document, text_of_field
from .memory_writers import write_tmx, write_xliff

log = logging.getLogger(__name__)

Cell = str | float


def shared_languages(documents: Sequence[Document]) -> tuple[str, str]:
    if len({document.languages for document in documents}) > 1:
        raise InputError(
            "The documents are in different languages, which one header cannot name. Use --format jsonl, or choose two "
            "with --src-lang and --tgt-lang."
        )
    return documents[0].languages


def table_of(documents: Sequence[Document]) -> Iterator[list[Cell]]:
    """A header, then each link's texts, and the fields that any link has."""
    rows = [(each.texts(link), fields) for each in documents for link, fields in each.links_with_fields()]
    names = dict.fromkeys(name for _, fields in rows for name in fields)
    names |= dict.fromkeys(("similarity", "problems") if any(each.checks for each in documents) else ())
    names |= {} if rows else {"score": None}
    columns = [*(name for name in OF_A_LINK if name in names), *(name for name in names if name not in OF_A_LINK)]
    yield [*shared_languages(documents), *columns]
    for texts, fields in rows:
        yield [*texts, *(_cell(name, fields.get(name)) for name in columns)]


def _cell(name: str, value: Any) -> Cell:
    return value if isinstance(value, float) else text_of_field(name, value)


def _written(cell: Cell, escape: Callable[[str], str]) -> str:
    if isinstance(cell, float):
        return text_of_field("", cell)
    return escape(cell) if as_number(cell) is None or cell != cell.strip() else cell  # -4 is no formula


def write_tsv(documents: Sequence[Document], stream: TextIO) -> None:
    broken = 0
    for row in table_of(documents):
        stream.write("\t".join(_written(cell, tsv_cell) for cell in row) + "\n")
        broken += sum(isinstance(cell, str) and ("\n" in cell or "\r" in cell) for cell in row)
    if broken:
        log.warning("Texts whose line breaks became spaces, since TSV has a row a line: %d. CSV keeps them.", broken)


def write_csv(documents: Sequence[Document], stream: TextIO) -> None:
    csv.writer(stream).writerows([_written(cell, escape_cell) for cell in row] for row in table_of(documents))


def as_row(document: Document) -> dict[str, Any]:
    source, target = document.languages
    links = [{source: link.source, target: link.target, **fields} for link, fields in document.links_with_fields()]
    sides = {source: document.source, target: document.target}
    return {document.id_field: document.id, **document.extra, **sides, "links": links}


def _as_json(document: Document) -> str:
    return json.dumps(as_row(document), ensure_ascii=False, default=str)


def write_jsonl(documents: Sequence[Document], stream: TextIO) -> None:
    for document in documents:
        stream.write(_as_json(document) + "\n")


def write_json(documents: Sequence[Document], stream: TextIO) -> None:
    stream.write("[\n" + ",\n".join(map(_as_json, documents)) + "\n]\n")


def write_links(documents: Sequence[Document], stream: TextIO) -> None:
    for document in documents:
        if len(documents) > 1:
            stream.write(f"# {' '.join(document.id.split())}\n")
        for link in document.links or []:
            score = "" if document.score_of(link) is None else f":{link.score:.2f}"
            stream.write(f"{list(link.source)}:{list(link.target)}{score}\n")


WRITERS: dict[str, Callable[[Sequence[Document], TextIO], None]] = {
    "tsv": write_tsv,
    "csv": write_csv,
    "jsonl": write_jsonl,
    "json": write_json,
    "links": write_links,
    "tmx": write_tmx,
    "xliff": write_xliff,
}
