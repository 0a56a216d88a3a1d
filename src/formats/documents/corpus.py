"""A finished corpus in any format, read as documents with links."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError
from ..languages import codes_for, is_language_code, require_language_pair
from ..paths import format_suffix
from ..rows import Row, fold, read_json_rows
from ..tables import as_number, name_unused_columns
from .document import Document, Languages, Link, LinkCheck, document_of, other_fields
from .left_out import LeftOut
from .memories import MEMORY_SUFFIXES, Unit, read_units
from .pair_tables import UNKNOWN_LANGUAGES, PairTable
from .parallel_texts import language_in_name, read_line_pairs

log = logging.getLogger(__name__)


class _Pair(NamedTuple):
    document: str
    languages: Languages
    texts: tuple[str, str]
    fields: dict[str, Any]


def holds_documents(path: Path, encoding: str) -> bool:
    if format_suffix(path) not in (".jsonl", ".json", ".ndjson"):
        return False
    first = next(read_json_rows(path, encoding), None)
    return first is not None and first.has("links")


def read_corpus(path: Path, second: Path | None, languages: Languages | None, encoding: str) -> list[Document]:
    """Aligned documents, a table of pairs, a translation memory, or with `second` two parallel texts."""
    if missing := [each for each in (path, second) if each is not None and not each.exists()]:
        raise InputError(f"{missing[0]}: no such file. Check the path.")
    if second is None and holds_documents(path, encoding):
        return read_aligned(path, languages, encoding)
    if second is not None:
        pairs = _pairs_of_texts(path, second, languages, encoding)
    elif format_suffix(path) in MEMORY_SUFFIXES:
        pairs = _pairs_of_memory(path, languages)
    else:
        pairs = _pairs_of_table(path, languages, encoding)
    documents = [_document(name, codes, group) for (name, codes), group in groupby(pairs, lambda pair: pair[:2])]
    if not documents:
        raise InputError(f"{path} holds no pair{f' in {languages[0]} and {languages[1]}' if languages else ''}.")
    return documents


def read_aligned(path: Path, languages: Languages | None, encoding: str) -> list[Document]:
    if not holds_documents(path, encoding):
        raise InputError(f"{path} holds no aligned document. Align it, or move it.")
    return [_document_as_given(row, languages) for row in read_json_rows(path, encoding)]


def _document_as_given(row: Row, languages: Languages | None) -> Document:
    if languages is not None:
        listed = [key for key, value in row.fields.items() if is_language_code(key) and isinstance(value, list)]
        source, target = codes_for(languages, listed)
        if not (source and target):
            raise row.error(f"its languages are {', '.join(listed) or 'none'}, and not {' and '.join(languages)}.")
        languages = source, target
    document = document_of(row, languages, gold=True)
    entries = [Row(row.source, row.number, entry) for entry in row.get("links")]
    links, document.links, document.confirmed = document.links or [], [], []
    for link, entry in zip(links, (each for each in entries if not each.get("swapped")), strict=True):
        _add(document, link, {key: value for key, value in entry.fields.items() if key not in document.languages})
    if swapped := len(entries) - len(links):
        log.warning("%s: links that are marked as swapped, left out: %d", document.id, swapped)
    return document


def _pairs_of_texts(source: Path, target: Path, languages: Languages | None, encoding: str) -> Iterator[_Pair]:
    named = languages or (language_in_name(source), language_in_name(target))
    if None in named:
        raise InputError("Name the languages, as in --src-lang ar --tgt-lang en.")
    codes = require_language_pair(*named)
    return (_Pair(source.stem, codes, texts, {}) for texts in read_line_pairs(source, target, encoding))


def _pairs_of_table(path: Path, languages: Languages | None, encoding: str) -> Iterator[_Pair]:
    table = PairTable.open(path, languages, encoding)
    if table.reader.languages == UNKNOWN_LANGUAGES:
        raise InputError(f"{path} does not say what its languages are. Name them, as in --src-lang ar --tgt-lang en.")
    held = {*map(fold, table.reader.columns)}
    spelt = {fold(name): name.strip() for name in table.header}
    for row, texts in table.rows():
        nested = row.get("translation")
        given = row.fields | nested | {"translation": None} if isinstance(nested, dict) else row.fields
        fields = {spelt.get(key, key): value for key, value in given.items() if fold(key) not in held}
        filled = {key: value for key, value in fields.items() if value not in (None, "")}
        yield _Pair(path.stem, table.reader.languages, texts, filled)


def pair_in(unit: Unit, languages: Languages | None, path: Path) -> tuple[Languages, tuple[str, str]] | None:
    """Its own codes for the two languages, and their texts. None if it lacks one."""
    if languages is None and len(unit.texts) > 2:
        raise InputError(f"{path} has units in {', '.join(unit.texts)}. Choose two with --src-lang and --tgt-lang.")
    source, target, *_ = codes_for(languages, unit.texts) if languages else [*unit.texts, None, None]
    if source is None or target is None:
        return None
    return require_language_pair(source, target), (unit.texts[source], unit.texts[target])


def _pairs_of_memory(path: Path, languages: Languages | None) -> Iterator[_Pair]:
    left_out, attributes = LeftOut(), set[str]()
    for unit in read_units(path, left_out):
        if (found := pair_in(unit, languages, path)) is None:
            left_out.add(
                "units that are untranslated or lack one of the two languages", " ".join(unit.texts.values()) or "…"
            )
            continue
        for code in (code for code in unit.texts if code not in found[0]):
            left_out.add(f"texts in {code}", unit.texts[code])
        attributes.update(unit.attributes)
        fields = {name.removeprefix("x-"): value for name, value in unit.properties.items()}
        yield _Pair(fields.pop("document", "") or path.stem, *found, fields)
    left_out.report(path)
    name_unused_columns(path, sorted(attributes))


def _document(name: str, languages: Languages, pairs: Iterable[_Pair]) -> Document:
    document = Document(name, languages, [], [], [])
    for pair in (pair for pair in pairs if any(text.strip() for text in pair.texts)):
        indices = []
        for side, text in zip((document.source, document.target), pair.texts, strict=True):
            indices.append((len(side),) if text.strip() else ())
            side += [text] if text.strip() else []
        _add(document, Link(indices[0], indices[1]), pair.fields)
    return document


def _add(document: Document, link: Link, given: dict[str, Any]) -> None:
    fields = Row(document.id, 0, given)
    score, similarity = (_number(document, name, fields.get(name)) for name in ("score", "similarity"))
    link, problems = link._replace(score=1.0 if score is None else score), fields.get("problems") or ()
    assert document.links is not None
    document.links.append(link)
    document.given_scores[link[:2]] = score
    if others := other_fields(given, document.languages):
        document.link_fields[link[:2]] = others
    if similarity is not None or problems:
        listed = problems if isinstance(problems, list | tuple) else str(problems).split("; ")
        document.checks[link[:2]] = LinkCheck(similarity, tuple(map(str, listed)))
    if is_yes(fields.get("confirmed")):
        document.confirmed.append(link)


def is_yes(value: object) -> bool:
    return str(value).strip().lower() in ("true", "yes", "1", "x")


def _number(document: Document, name: str, value: Any) -> float | None:
    if value is None or not str(value).strip():
        return None
    # A spreadsheet may have saved it with a decimal comma, which is not ambiguous in a number below 10.
    if (number := as_number(re.sub(r"^(-?[01]),", r"\1.", str(value)))) is None:
        raise InputError(f"{document.id}: the {name} {str(value)[:40]!r} is no number. Correct or remove the column.")
    return float(number)
