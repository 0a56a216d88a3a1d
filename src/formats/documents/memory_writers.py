"""Aligned documents as TMX 1.4 and XLIFF 1.2."""

import logging
import re
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from itertools import count
from typing import TextIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .document import Document, text_of_field

log = logging.getLogger(__name__)

_XML = "{http://www.w3.org/XML/1998/namespace}"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_tmx(documents: Sequence[Document], stream: TextIO) -> None:
    root = Element("tmx", version="1.4")
    header = {
        "creationtool": "nearkin",
        "creationtoolversion": version("nearkin"),
        "o-tmf": "nearkin",
        "adminlang": "en",
    }
    sources = {_tags(document)[0] for document in documents}
    source = min(sources) if len(sources) == 1 else "*all*"
    SubElement(root, "header", header, segtype="sentence", srclang=source, datatype="plaintext")
    body = SubElement(root, "body")
    for document in documents:
        for texts, properties in _units(document):
            unit = SubElement(body, "tu", {} if len(sources) == 1 else {"srclang": _tags(document)[0]})
            for name, value in ({"x-document": document.id} | properties).items():
                SubElement(unit, "prop", type=name).text = value
            for language, text in zip(_tags(document), texts, strict=True):
                SubElement(SubElement(unit, "tuv", {f"{_XML}lang": language}), "seg").text = text
    _write(root, documents, stream)


def write_xliff(documents: Sequence[Document], stream: TextIO) -> None:
    root, numbers = Element("xliff", version="1.2", xmlns="urn:oasis:names:tc:xliff:document:1.2"), count(1)
    for document in documents:
        languages = dict(zip(("source-language", "target-language"), _tags(document), strict=True))
        body = SubElement(SubElement(root, "file", languages, original=document.id, datatype="plaintext"), "body")
        for (source, target), properties in _units(document):
            unit = SubElement(body, "trans-unit", {"id": str(next(numbers)), f"{_XML}space": "preserve"})
            SubElement(unit, "source").text, SubElement(unit, "target").text = source, target
            for name, value in properties.items():
                SubElement(unit, "note", {"from": name}).text = value
    _write(root, documents, stream)


def _tags(document: Document) -> list[str]:
    return [code.replace("_", "-") for code in document.languages]


def _units(document: Document) -> Iterator[tuple[tuple[str, str], dict[str, str]]]:
    for link, fields in document.links_with_fields():
        if not link.is_null:
            properties = {f"x-{name}": text for name, value in fields.items() if (text := text_of_field(name, value))}
            yield document.texts(link), properties


def _write(root: Element, documents: Sequence[Document], stream: TextIO) -> None:
    if nulls := sum(link.is_null for document in documents for link in document.links or []):
        log.info("%d null links are left out, since a translation unit needs both sides.", nulls)
    indent(root)
    text, replaced = _NOT_IN_XML.subn(" ", tostring(root, encoding="unicode"))
    if replaced:
        log.warning("%d control characters that XML cannot hold became spaces.", replaced)
    # A parser would turn a bare carriage return into a line feed.
    stream.write('<?xml version="1.0" encoding="UTF-8"?>\n' + text.replace("\r", "&#13;") + "\n")
