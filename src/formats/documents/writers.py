"""Aligned documents as TSV, CSV, JSON Lines, JSON, links or TMX."""

import csv
import json
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from typing import TextIO
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from ...errors import InputError
from ..tables import escape_cell
from .document import Document

log = logging.getLogger(__name__)

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _table(documents: Sequence[Document]) -> Iterator[list[str]]:
    """A header, then each link's texts and score."""
    if len({document.languages for document in documents}) > 1:
        raise InputError("The documents are in different languages, which one header cannot name. Use --format jsonl.")
    yield [*documents[0].languages, "score"]
    for document in documents:
        for link in document.links or []:
            yield [*document.texts(link), f"{link.score:.3f}"]


def write_tsv(documents: Sequence[Document], stream: TextIO) -> None:
    for row in _table(documents):
        stream.write("\t".join(map(_tsv_cell, row)) + "\n")


def write_csv(documents: Sequence[Document], stream: TextIO) -> None:
    csv.writer(stream).writerows(map(escape_cell, row) for row in _table(documents))


def _tsv_cell(text: str) -> str:
    """One row a line. Quoted only where a spreadsheet would otherwise misread the cell."""
    cell = escape_cell(re.sub(r"[\r\n]+", " ", text))
    return '"{}"'.format(cell.replace('"', '""')) if "\t" in cell or cell.startswith('"') else cell


def _as_json(document: Document) -> str:
    source, target = document.languages
    links = [{source: link.source, target: link.target, "score": round(link.score, 3)} for link in document.links or []]
    row = {"id": document.id, **document.extra, source: document.source, target: document.target, "links": links}
    return json.dumps(row, ensure_ascii=False)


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


def write_tmx(documents: Sequence[Document], stream: TextIO) -> None:
    root = Element("tmx", version="1.4")
    header = {
        "creationtool": "nearkin",
        "creationtoolversion": version("nearkin"),
        "o-tmf": "nearkin",
        "adminlang": "en",
    }
    source_language = documents[0].languages[0].replace("_", "-")
    SubElement(root, "header", header, segtype="sentence", srclang=source_language, datatype="plaintext")
    body, nulls, replaced = SubElement(root, "body"), 0, 0
    for document in documents:
        for link in document.links or []:
            if not (link.source and link.target):
                nulls += 1
                continue
            unit = SubElement(body, "tu")
            SubElement(unit, "prop", type="x-document").text = _NOT_IN_XML.sub(" ", document.id)
            SubElement(unit, "prop", type="x-score").text = f"{link.score:.3f}"
            for language, text in zip(document.languages, document.texts(link), strict=True):
                segment = SubElement(SubElement(unit, "tuv", {_XML_LANG: language.replace("_", "-")}), "seg")
                segment.text, count = _NOT_IN_XML.subn(" ", text)
                replaced += count
    if nulls:
        log.info("%d null links are left out, since a translation unit needs both sides.", nulls)
    if replaced:
        log.warning("%d control characters that XML cannot hold became spaces.", replaced)
    indent(root)
    stream.write('<?xml version="1.0" encoding="UTF-8"?>\n')
    ElementTree(root).write(stream, encoding="unicode")
    stream.write("\n")


WRITERS: dict[str, Callable[[Sequence[Document], TextIO], None]] = {
    "tsv": write_tsv,
    "csv": write_csv,
    "jsonl": write_jsonl,
    "json": write_json,
    "links": write_links,
    "tmx": write_tmx,
}
