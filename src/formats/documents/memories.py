"""Translation memories: the units of TMX and XLIFF files, streamed, with no entity resolved."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from ...errors import InputError
from ..languages import folded_code
from ..text import explain_read_errors
from .left_out import LeftOut

MEMORY_SUFFIXES = (".tmx", ".xlf", ".xliff")
UNIT_NAMES = ("tu", "trans-unit", "unit")
_XML = "{http://www.w3.org/XML/1998/namespace}"
# Tools fill an untranslated target with a copy of its source.
_NOT_BEGUN = ("new", "needs-translation", "needs-l10n", "needs-adaptation", "initial")
_READ = ("tuv", "seg", "prop", "note", "notes", "source", "seg-source", "target", "segment", "originalData")
_PAIRED, _ALONE = ("bpt", "ept", "it", "bx", "ex", "sc", "ec"), ("ph", "x", "ut")
_MARKUP = re.compile(r"\s*(<|\{\\|\\[a-z]|$)")
_FORMATTING = re.compile(r"\s*</?(b|i|u|em|strong|span|font|cf)\b")
_GAP = "\0"  # no XML holds it
_GAP_BETWEEN_WORDS = re.compile(r"(?<=[^\s\0(\[«“])\0+(?=\w)")
_INDENTATION = re.compile(r"\A[ \t]*\n[ \t\n]*|(?<![ \t])[ \t]*+\n[ \t\n]*+\Z|(?P<inside>(?<![ \t])[ \t]*+\n[ \t]+)")


class Unit(NamedTuple):
    texts: dict[str, str]  # by the file's own language codes, with the source first
    properties: dict[str, str]
    place: int  # of its element among the file's units, which may give several
    attributes: tuple[str, ...] = ()  # the names of those that it has, such as dates


def open_memory(path: Path) -> IO[bytes]:
    return (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb")  # type: ignore[return-value]


def read_units(path: Path, left_out: LeftOut) -> Iterator[Unit]:
    """The file names its own encoding, as all XML does."""
    try:
        with explain_read_errors(path), open_memory(path) as stream:
            yield from _units(path, ElementTree.iterparse(stream, ("start", "end")), left_out)
    except DefusedXmlException as error:
        raise InputError(f"{path} declares XML entities, which nearkin never resolves. Export it without.") from error
    except InputError:
        raise
    except (ParseError, LookupError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not well-formed XML ({error}). Export it again.") from error


def _units(path: Path, events: Iterator[tuple[str, Element]], left_out: LeftOut) -> Iterator[Unit]:
    above: list[Element] = []
    header: dict[str, str] = {}
    spellings: dict[str, str] = {}  # en and EN are one language, which keeps its first spelling
    place = 0
    for event, element in events:
        name = name_of(element)
        if event == "start":
            if not above and name not in ("tmx", "xliff"):
                raise InputError(f"{path} is neither TMX nor XLIFF: its root is <{name}>.")
            header |= element.attrib if name == "header" else {}
            above.append(element)
            continue
        about = (
            header | {key: value for each in above for key, value in each.attrib.items()} if name in UNIT_NAMES else {}
        )
        above.pop()
        if name in UNIT_NAMES:
            properties = _properties(element, left_out) | (
                {"x-document": about["original"]} if "original" in about else {}
            )
            attributes = tuple(
                key for key in element.attrib if key not in ("id", "srclang", "translate", f"{_XML}space")
            )
            for texts in (_of_tmx if name == "tu" else _of_xliff)(path, element, about, left_out):
                named = {spellings.setdefault(folded_code(code), code): text for code, text in texts.items()}
                yield Unit(named, properties, place, attributes)
            place += 1
            above[-1].remove(element)  # so that memory does not grow with the file


def _properties(unit: Element, left_out: LeftOut) -> dict[str, str]:
    found: dict[str, str] = {}
    for each in unit.iter():
        if name_of(each) in ("prop", "note"):
            name = each.get("type") or each.get("from") or each.get("category") or "note"
            found[name] = "; ".join(filter(None, (found.get(name), "".join(each.itertext()))))
    for other in (each for each in unit if name_of(each) not in _READ):
        left_out.add(f"texts in <{name_of(other)}>", " ".join(other.itertext()))
    return found


def _of_tmx(path: Path, unit: Element, about: dict[str, str], left_out: LeftOut) -> Iterator[dict[str, str]]:
    """A second text in one language is another translation, and so another unit."""
    variants: dict[str, list[tuple[str, str]]] = {}
    for variant in unit.iterfind("{*}tuv"):
        if not (code := variant.get(f"{_XML}lang") or variant.get("lang")):
            raise InputError(f"{path}: a <tuv> has no xml:lang. Export the memory again.")
        keeps_spaces = about.get("creationtool") == "nearkin"
        variants.setdefault(folded_code(code), []).append(
            (code, text_of_segment(variant.find("{*}seg"), keeps_spaces, left_out))
        )
    source = folded_code(about.get("srclang", ""))
    in_order = [variants[code] for code in sorted(variants, key=lambda code: code != source)]
    first = dict(each[0] for each in in_order)
    yield first
    yield from (first | {each[0][0]: text} for each in in_order for _, text in each[1:])


def _of_xliff(path: Path, unit: Element, about: dict[str, str], left_out: LeftOut) -> Iterator[dict[str, str]]:
    keeps_spaces = about.get(f"{_XML}space") == "preserve"
    for source, target, state in _segments(unit, left_out):
        texts = [text_of_segment(side, keeps_spaces, left_out) for side in (source, target)]
        whole_target = unit.find(".//{*}target")
        source_code = about.get("source-language") or about.get("srcLang")
        target_code = (
            about.get("target-language")
            or about.get("trgLang")
            or (None if whole_target is None else whole_target.get(f"{_XML}lang"))
        )
        if not source_code or (not target_code and texts[1]):
            raise InputError(f"{path} does not name both languages. Add source-language and target-language.")
        is_a_copy = texts[0] == texts[1] and (state in _NOT_BEGUN or about.get("translate") == "no")
        yield {source_code: texts[0]} | (
            {target_code: texts[1]} if target_code and texts[1].strip() and not is_a_copy else {}
        )


def _segments(unit: Element, left_out: LeftOut) -> Iterator[tuple[Element | None, Element | None, str | None]]:
    """Each source with its target and its state. Version 2 has elements for segments, and version 1.2 marks."""
    if segments := unit.findall("{*}segment"):
        yield from ((each.find("{*}source"), each.find("{*}target"), each.get("state")) for each in segments)
        return
    target = unit.find("{*}target")
    state = None if target is None else target.get("state")
    sources, targets = (
        {mark.get("mid"): mark for mark in unit.iterfind(f"{{*}}{side}//{{*}}mrk[@mtype='seg']")}
        for side in ("seg-source", "target")
    )
    if target is not None and sources and targets and targets.keys() <= sources.keys():
        left_out.add(
            "texts between segments", " ".join([target.text or "", *(each.tail or "" for each in targets.values())])
        )
        whole = "".join(text for each in unit.iterfind("{*}source") for text in each.itertext())
        marked = "".join(text for each in sources.values() for text in each.itertext())
        if "".join(whole.split()) != "".join(marked.split()):
            left_out.add("sources that their segments do not repeat", whole)
        yield from ((mark, targets.get(name), state) for name, mark in sources.items())
    else:
        yield unit.find("{*}source"), target, state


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
