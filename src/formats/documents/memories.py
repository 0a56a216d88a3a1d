"""Translation memories: the units of TMX and XLIFF files, streamed, with no entity resolved."""

import gzip
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from ...errors import InputError
from ..languages import base_language
from ..text import explain_read_errors

MEMORY_SUFFIXES = (".tmx", ".xlf", ".xliff")
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# These hold the original's formatting codes, and no text.
_CODES = ("bpt", "ept", "ph", "it", "ut")


class Unit(NamedTuple):
    texts: dict[str, str]  # by the unit's own language codes, with the source first
    properties: dict[str, str]

    def codes_for(self, wanted: Sequence[str]) -> list[str | None]:
        """Its own code for each language: the same in any spelling, or else the only one of that base language."""
        same = [[own for own in self.texts if _folded(own) == _folded(code)] for code in wanted]
        free = [own for own in self.texts if not any(own in found for found in same)]
        related = [[own for own in free if base_language(own) == base_language(code)] for code in wanted]
        found = [exact or near for exact, near in zip(same, related, strict=True)]
        if several := next((codes for codes in found if len(codes) > 1), None):
            raise InputError(f"A unit has both {' and '.join(several)}. Name the one that you want as its language.")
        return [codes[0] if codes and found.count(codes) == 1 else None for codes in found]


def _folded(code: str) -> str:
    return code.lower().replace("_", "-")


def read_units(path: Path) -> Iterator[Unit]:
    """The file names its own encoding, as all XML does."""
    try:
        with explain_read_errors(path), (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            yield from _units(path, ElementTree.iterparse(stream, ("start", "end")))
    except DefusedXmlException as error:
        raise InputError(f"{path} declares XML entities, which nearkin never resolves. Export it without.") from error
    except InputError:
        raise
    except (ParseError, LookupError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not well-formed XML ({error}). Export it again.") from error


def _units(path: Path, events: Iterator[tuple[str, Element]]) -> Iterator[Unit]:
    above: list[Element] = []
    about: dict[str, str] = {}  # the attributes of the root, the header and the file
    for event, element in events:
        name = _name(element)
        if event == "start":
            if not above and name not in ("tmx", "xliff"):
                raise InputError(f"{path} is neither TMX nor XLIFF: its root is <{name}>.")
            about |= element.attrib if name in ("xliff", "header", "file") else {}
            above.append(element)
            continue
        above.pop()
        if name in ("tu", "trans-unit", "unit"):
            yield from [_of_tmx(path, element, about)] if name == "tu" else _of_xliff(path, element, about)
            above[-1].remove(element)  # so that memory does not grow with the file


def _of_tmx(path: Path, unit: Element, about: dict[str, str]) -> Unit:
    texts: dict[str, str] = {}
    for variant in unit.iterfind("{*}tuv"):
        if not (code := variant.get(_XML_LANG) or variant.get("lang")):
            raise InputError(f"{path}: a <tuv> has no xml:lang. Export the memory again.")
        texts.setdefault(code, _text(variant.find("{*}seg")))
    source = _folded(unit.get("srclang") or about.get("srclang", ""))
    properties = {each.get("type", ""): each.text or "" for each in unit.iterfind("{*}prop")}
    return Unit(dict(sorted(texts.items(), key=lambda entry: _folded(entry[0]) != source)), properties)


def _of_xliff(path: Path, unit: Element, about: dict[str, str]) -> Iterator[Unit]:
    """Version 1.2 has one source in a unit, and version 2 one in each of its segments."""
    properties = {
        each.get("from") or each.get("category") or "": each.text or "" for each in unit.iterfind(".//{*}note")
    }
    properties["x-document"] = about.get("original", "")
    for segment in unit.findall("{*}segment") or [unit]:
        source, target = segment.find("{*}source"), segment.find("{*}target")
        codes = (
            about.get("source-language") or about.get("srcLang"),
            about.get("target-language") or about.get("trgLang"),
        )
        target_code = codes[1] or (None if target is None else target.get(_XML_LANG))
        if not codes[0] or (not target_code and _text(target)):
            raise InputError(f"{path} does not name both languages. Add source-language and target-language.")
        yield Unit({codes[0]: _text(source)} | ({target_code: _text(target)} if target_code else {}), properties)


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _text(element: Element | None) -> str:
    if element is None or _name(element) in _CODES:
        return ""
    return (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)
