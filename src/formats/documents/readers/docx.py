"""DOCX. Every run of text is taken, whatever field, link or box it stands in, unless it is known not to be shown."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import DTDForbidden, ElementTree

from ....errors import InputError
from ...office_zip import checked_zip, damaged
from ..left_out import LeftOut
from ..limits import require_little_markup
from ..memories import name_of
from .raised import lowered, raised

_READ = [re.compile(rf"word/{name}\d*\.xml") for name in ("document", "footnotes", "endnotes")]
_QUOTED = {
    "headers and footers": re.compile(r"word/(header|footer)\d*\.xml"),
    "comments": re.compile(r"word/comments\.xml"),
    "texts of charts and diagrams": re.compile(r"word/(charts/chart|diagrams/data)\d*\.xml"),
}
# Tracked deletions, the reading above a ruby's base, an older program's copy of a box, and a paragraph's tab stops.
_NOT_SHOWN = ("del", "moveFrom", "rt", "Fallback", "pPr")
_CHARACTERS = {"tab": " ", "ptab": " ", "noBreakHyphen": "-", "br": "\n", "cr": "\n"}


def read_docx(path: Path, encoding: str, left_out: LeftOut) -> Iterator[str]:
    """With tracked changes accepted, and notes at the end."""
    with checked_zip(path) as archive:

        def parts(pattern: re.Pattern) -> Iterator[Element]:
            try:
                for name in filter(pattern.fullmatch, archive.namelist()):
                    yield ElementTree.fromstring(archive.read(name), forbid_dtd=True)
            except DTDForbidden as error:
                raise InputError(
                    f"{path}: {name} has a DOCTYPE, which no word processor writes. Save it again."
                ) from error

        require_little_markup(path, archive, [name for name in archive.namelist() if name.endswith(".xml")])
        if not any(map(_READ[0].fullmatch, archive.namelist())):
            raise damaged(path, "it has no word/document.xml")
        for part in (part for pattern in _READ for part in parts(pattern)):
            yield from _paragraphs(part, left_out)
        for kind, pattern in _QUOTED.items():
            for paragraph in (each for part in parts(pattern) for each in _paragraphs(part, left_out)):
                left_out.add(kind, paragraph)


def _paragraphs(element: Element, left_out: LeftOut) -> Iterator[str]:
    for child in element:
        if name_of(child) == "p":
            boxes: list[Element] = []
            yield from re.sub(" +", " ", _text(child, boxes, left_out)).split("\n")
            yield from (paragraph for box in boxes for paragraph in _paragraphs(box, left_out))
        elif name_of(child) == "altChunk":
            left_out.add("embedded documents", "Open the file in Word, and save it again, to make them its text.")
        elif name_of(child) not in _NOT_SHOWN:
            yield from _paragraphs(child, left_out)


def _text(element: Element, boxes: list[Element], left_out: LeftOut) -> str:
    """The text boxes in it are added to `boxes`, so that none cuts a sentence in two."""
    text = ""
    for child in element:
        if (name := name_of(child)) == "txbxContent":
            boxes.append(child)
        elif name in _CHARACTERS or name == "t":
            text += _CHARACTERS.get(name) or (child.text or "").replace("\n", " ")
        elif name not in _NOT_SHOWN:
            inner, place = _text(child, boxes, left_out), _setting(child, "vertAlign") or name
            if _setting(child, "vanish") not in (None, "0", "false", "off"):
                left_out.add("hidden texts", inner)
            elif place in ("superscript", "sup"):  # the second is an equation's
                text += raised(inner, text)
            else:
                text += lowered(inner) if place in ("subscript", "sub") else f"/{inner}" if name == "den" else inner
    return text


def _setting(run: Element, name: str) -> str | None:
    found = run.find(f"{{*}}rPr/{{*}}{name}") if name_of(run) == "r" else None
    return None if found is None else next(iter(found.attrib.values()), "")
