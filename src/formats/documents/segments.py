"""The text of one segment of TMX or XLIFF, between and within its inline codes."""

import re
from xml.etree.ElementTree import Element

from .left_out import LeftOut

_PAIRED, _ALONE = ("bpt", "ept", "it", "bx", "ex", "sc", "ec"), ("ph", "x", "ut")
_MARKUP = re.compile(r"\s*(<|\{\\|\\[a-z]|$)")
_FORMATTING = re.compile(r"\s*</?(b|i|u|em|strong|span|font|cf)\b")
_GAP = "\0"  # no XML holds it
_GAP_BETWEEN_WORDS = re.compile(r"(?<=[^\s\0(\[«“])\0+(?=\w)")
_INDENTATION = re.compile(r"\A[ \t]*\n[ \t\n]*|(?<![ \t])[ \t]*+\n[ \t\n]*+\Z|(?P<inside>(?<![ \t])[ \t]*+\n[ \t]+)")


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def text_of_segment(segment: Element | None, keeps_spaces: bool, left_out: LeftOut) -> str:
    """A placeholder such as {count} stays, and a line break or a picture between two words leaves a space."""
    text = "" if segment is None else _GAP_BETWEEN_WORDS.sub(" ", _text(segment, left_out)).replace(_GAP, "")
    return text if keeps_spaces else _INDENTATION.sub(lambda found: " " if found["inside"] else "", text)


def _text(element: Element, left_out: LeftOut) -> str:
    name = name_of(element)
    if name not in _PAIRED + _ALONE:
        inner = (element.text or "") + "".join(_text(child, left_out) + (child.tail or "") for child in element)
        return inner + _GAP * (element.get("mtype") == "seg")
    for sub in element:
        left_out.add("texts inside codes", "".join(sub.itertext()))
    code = element.text or element.get("equiv-text") or element.get("equiv") or element.get("disp") or ""
    if name in _ALONE and not _MARKUP.match(code):
        return code
    left_out.add("formatting codes", code or f"<{name}/>")
    return _GAP if name in _ALONE and not _FORMATTING.match(code) else ""
