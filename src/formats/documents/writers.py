"""Aligned documents as text in any format: TSV, CSV, JSON Lines, JSON, links, TMX or XLIFF.

A writer may go through the documents several times, and holds one at a time, since they may be a `Spool`.
"""

import csv
import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.metadata import version
from itertools import chain, count
from typing import Any, TextIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ...errors import InputError
from ..tables import as_number, escape_cell, tsv_cell
from .document import OF_A_LINK, Document, text_of_field

log = logging.getLogger(__name__)

_XML = "{http://www.w3.org/XML/1998/namespace}"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
Cell = str | float


def write_tmx(documents: Sequence[Document], stream: TextIO) -> None:
    header = {
        "creationtool": "nearkin",
        "creationtoolversion": version("nearkin"),
        "o-tmf": "nearkin",
        "adminlang": "en",
    }
    sources = {_tags(document)[0] for document in documents}
    source = min(sources) if len(sources) == 1 else "*all*"

    def units() -> Iterator[Element]:
        for document in documents:
            for texts, properties in _units(document):
                unit = Element("tu", {} if len(sources) == 1 else {"srclang": _tags(document)[0]})
                for name, value in ({"x-document": document.id} | properties).items():
                    SubElement(unit, "prop", type=name).text = value
                for language, text in zip(_tags(document), texts, strict=True):
                    SubElement(SubElement(unit, "tuv", {f"{_XML}lang": language}), "seg").text = text
                yield unit

    about = Element("header", header, segtype="sentence", srclang=source, datatype="plaintext")
    lines = chain(['<tmx version="1.4">'], _indented([about], 1), ["  <body>"], _indented(units(), 2))
    _write(chain(lines, ["  </body>", "</tmx>"]), documents, stream)


def write_xliff(documents: Sequence[Document], stream: TextIO) -> None:
    numbers = count(1)

    def file_of(document: Document) -> Element:
        languages = dict(zip(("source-language", "target-language"), _tags(document), strict=True))
        body = SubElement(file := Element("file", languages, original=document.id, datatype="plaintext"), "body")
        for (source, target), properties in _units(document):
            unit = SubElement(body, "trans-unit", {"id": str(next(numbers)), f"{_XML}space": "preserve"})
            SubElement(unit, "source").text, SubElement(unit, "target").text = source, target
            for name, value in properties.items():
                SubElement(unit, "note", {"from": name}).text = value
        return file

    root = '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
    _write(chain([root], _indented(map(file_of, documents), 1), ["</xliff>"]), documents, stream)


def _tags(document: Document) -> list[str]:
    return [code.replace("_", "-") for code in document.languages]


def _units(document: Document) -> Iterator[tuple[tuple[str, str], dict[str, str]]]:
    for link, fields in document.links_with_fields():
        if not link.is_null:
            properties = {f"x-{name}": text for name, value in fields.items() if (text := text_of_field(name, value))}
            yield document.texts(link), properties


def _indented(elements: Iterable[Element], level: int) -> Iterator[str]:
    for element in elements:
        indent(element, level=level)
        yield "  " * level + tostring(element, encoding="unicode")


def _write(lines: Iterable[str], documents: Sequence[Document], stream: TextIO) -> None:
    if nulls := sum(link.is_null for document in documents for link in document.links or []):
        log.info("%d null links are left out, since a translation unit needs both sides.", nulls)
    replaced = 0
    for line in chain(['<?xml version="1.0" encoding="UTF-8"?>'], lines):
        text, changes = _NOT_IN_XML.subn(" ", line)
        replaced += changes
        stream.write(text.replace("\r", "&#13;") + "\n")  # a parser would turn a bare carriage return into a line feed
    if replaced:
        log.warning("%d control characters that XML cannot hold became spaces.", replaced)


def shared_languages(documents: Sequence[Document]) -> tuple[str, str]:
    if len({document.languages for document in documents}) > 1:
        raise InputError(
            "The documents are in different languages, which one header cannot name. Use --format jsonl, or choose two "
            "with --src-lang and --tgt-lang."
        )
    return documents[0].languages


def link_columns(documents: Sequence[Document]) -> dict[str, set[type]]:
    """The fields that any link has, each with the types of its values."""
    found: dict[str, set[type]] = {}
    has_links = False
    for document in documents:
        has_links |= bool(document.links)
        for name in ("similarity", "problems") if document.checks else ():
            found.setdefault(name, set())
        for _, fields in document.links_with_fields():
            for name, value in fields.items():
                found.setdefault(name, set()).add(type(value))
    found |= {} if has_links else {"score": set()}
    return {name: found[name] for name in (*OF_A_LINK, *found) if name in found}


def table_of(documents: Sequence[Document]) -> Iterator[list[Cell]]:
    """A header, then each link's texts and fields."""
    columns = link_columns(documents)
    yield [*shared_languages(documents), *columns]
    for document in documents:
        for link, fields in document.links_with_fields():
            yield [*document.texts(link), *(_cell(name, fields.get(name)) for name in columns)]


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
    stream.write("[\n")
    for number, document in enumerate(documents):
        stream.write((",\n" if number else "") + _as_json(document))
    stream.write("\n]\n")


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
