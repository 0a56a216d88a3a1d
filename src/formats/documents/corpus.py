"""A finished corpus in any format, read as documents with links, and written in any other."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError
from ..columns import as_number
from ..languages import require_language_pair
from ..outputs import open_binary_output, open_output
from ..paths import format_suffix
from ..rows import Row, read_json_rows
from ..tables import name_unused_columns
from .document import Document, Link, LinkCheck, document_of
from .memories import MEMORY_SUFFIXES, read_units
from .pair_tables import UNKNOWN_LANGUAGES, PairTable
from .parallel_texts import language_in_name, paths_for, read_line_pairs
from .writers import shared_languages, table_of

log = logging.getLogger(__name__)

Languages = tuple[str, str]
_OF_A_LINK = ("score", "similarity", "problems", "confirmed")


class _Pair(NamedTuple):
    document: str
    languages: Languages
    texts: tuple[str, str]
    fields: Mapping[str, Any]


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
        return [_with_scores(row, document_of(row, languages, gold=True)) for row in read_json_rows(path, encoding)]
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


def _with_scores(row: Row, document: Document) -> Document:
    entries = [Row(row.source, row.number, entry) for entry in row.get("links")]
    links, document.links = document.links or [], []
    for link, entry in zip(links, (each for each in entries if not each.get("swapped")), strict=True):
        _add(document, link, {name: entry.get(name) for name in ("score", "similarity", "problems")})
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
    used = {name.lower() for name in (*table.reader.columns, *_OF_A_LINK)}
    name_unused_columns(path, [name for name in table.header if name.strip().lower() not in used])
    for row, texts in table.rows():
        yield _Pair(path.stem, table.reader.languages, texts, {name: row.get(name) for name in _OF_A_LINK})


def _pairs_of_memory(path: Path, languages: Languages | None) -> Iterator[_Pair]:
    lacking, unused = 0, set()
    for unit in read_units(path):
        if languages is None and len(unit.texts) > 2:
            raise InputError(f"{path} has units in {', '.join(unit.texts)}. Choose two with --src-lang and --tgt-lang.")
        source, target, *_ = unit.codes_for(languages) if languages else [*unit.texts, None, None]
        if source is None or target is None:
            lacking += 1
            continue
        fields = {name.removeprefix("x-"): value for name, value in unit.properties.items()}
        unused |= fields.keys() - {*_OF_A_LINK, "document"}
        codes = require_language_pair(source, target)
        yield _Pair(fields.get("document") or path.stem, codes, (unit.texts[source], unit.texts[target]), fields)
    if lacking:
        log.warning("%s: units that lack one of the two languages, left out: %d", path, lacking)
    name_unused_columns(path, sorted(unused))


def _document(name: str, languages: Languages, pairs: Iterable[_Pair]) -> Document:
    document = Document(name, languages, [], [], [])
    for pair in (pair for pair in pairs if any(text.strip() for text in pair.texts)):
        indices = []
        for side, text in zip((document.source, document.target), pair.texts, strict=True):
            indices.append((len(side),) if text.strip() else ())
            side += [text] if text.strip() else []
        _add(document, Link(indices[0], indices[1]), pair.fields)
    return document


def _add(document: Document, link: Link, fields: Mapping[str, Any]) -> None:
    score, similarity = (_number(document, name, fields.get(name)) for name in ("score", "similarity"))
    link, problems = link._replace(score=1.0 if score is None else score), fields.get("problems") or ()
    assert document.links is not None
    document.links.append(link)
    if similarity is not None or problems:
        listed = problems if isinstance(problems, list | tuple) else str(problems).split("; ")
        document.checks[link[:2]] = LinkCheck(similarity, tuple(map(str, listed)))
    if str(fields.get("confirmed")).lower() == "true":
        document.confirmed.append(link)


def _number(document: Document, name: str, value: Any) -> float | None:
    if value is None or not str(value).strip():
        return None
    # A spreadsheet may have saved it with a decimal comma, which is not ambiguous in a number below 10.
    if (number := as_number(re.sub(r"^(-?[01]),", r"\1.", str(value)))) is None:
        raise InputError(f"{document.id}: the {name} {str(value)[:40]!r} is no number. Correct or remove the column.")
    return float(number)


def named_alike(documents: Sequence[Document], languages: Languages | None) -> list[Document]:
    """Under one header, `en-GB` and `en-US` are both the `en` that the user asked for."""
    return [each if languages is None else replace(each, languages=languages) for each in documents]


def write_workbook(documents: Sequence[Document], path: Path) -> None:
    from ..workbook import sheet_writer

    with open_binary_output(path) as stream, sheet_writer(stream) as write:
        for row in table_of(documents):
            write(row)


def write_parallel_texts(documents: Sequence[Document], path: Path) -> None:
    paths = paths_for(path, shared_languages(documents))
    pairs = [each.texts(link) for each in documents for link in each.links or [] if not link.is_null]
    with ExitStack() as stack:
        for side, file in enumerate(paths):
            # Other tools end a line at more characters than CR and LF, which would shift one side.
            stack.enter_context(open_output(file)).writelines(
                " ".join(pair[side].splitlines()) + "\n" for pair in pairs
            )
    nulls = sum(len(each.links or []) for each in documents) - len(pairs)
    log.info("Wrote %s and %s. Null links left out: %d", *paths, nulls)
