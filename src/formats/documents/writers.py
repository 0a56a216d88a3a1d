"""Aligned documents as text in any format: TSV, CSV, JSON Lines, JSON, links, TMX or XLIFF."""

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TextIO

from ...errors import InputError
from ..tables import escape_cell, tsv_cell
from .document import Document, LinkCheck
from .memory_writers import write_tmx, write_xliff

_NOT_CHECKED = LinkCheck(None)


def shared_languages(documents: Sequence[Document]) -> tuple[str, str]:
    if len({document.languages for document in documents}) > 1:
        raise InputError("The documents are in different languages, which one header cannot name. Use --format jsonl.")
    return documents[0].languages


def table_of(documents: Sequence[Document]) -> Iterator[list[str | float]]:
    """A header, then each link's texts and score, and what the checks found if there were any."""
    are_checked = any(document.checks for document in documents)
    yield [*shared_languages(documents), "score", *(("similarity", "problems") if are_checked else ())]
    for document in documents:
        for link in document.links or []:
            similarity, problems, _ = document.checks.get(link[:2], _NOT_CHECKED)
            found: list[str | float] = ["" if similarity is None else round(similarity, 3), "; ".join(problems)]
            yield [*document.texts(link), round(float(link.score), 3), *(found if are_checked else ())]


def write_tsv(documents: Sequence[Document], stream: TextIO) -> None:
    for row in table_of(documents):
        stream.write("\t".join(tsv_cell(cell) if isinstance(cell, str) else f"{cell:.3f}" for cell in row) + "\n")


def write_csv(documents: Sequence[Document], stream: TextIO) -> None:
    rows = table_of(documents)
    csv.writer(stream).writerows([escape_cell(c) if isinstance(c, str) else f"{c:.3f}" for c in row] for row in rows)


def as_row(document: Document) -> dict[str, Any]:
    source, target = document.languages
    confirmed, links = {link[:2] for link in document.confirmed}, []
    for link in document.links or []:
        fields: dict[str, Any] = {source: link.source, target: link.target, "score": round(link.score, 3)}
        similarity, problems, reason = document.checks.get(link[:2], _NOT_CHECKED)
        fields |= {} if similarity is None else {"similarity": round(similarity, 3)}
        fields |= {"problems": problems} if problems else {}
        fields |= {"reason": reason} if reason else {}
        links.append(fields | ({"confirmed": True} if link[:2] in confirmed else {}))
    return {"id": document.id, **document.extra, source: document.source, target: document.target, "links": links}


def _as_json(document: Document) -> str:
    return json.dumps(as_row(document), ensure_ascii=False)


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
            stream.write(f"{list(link.source)}:{list(link.target)}:{link.score:.2f}\n")


WRITERS: dict[str, Callable[[Sequence[Document], TextIO], None]] = {
    "tsv": write_tsv,
    "csv": write_csv,
    "jsonl": write_jsonl,
    "json": write_json,
    "links": write_links,
    "tmx": write_tmx,
    "xliff": write_xliff,
}
