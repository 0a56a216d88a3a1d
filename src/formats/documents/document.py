"""A text with its translation, their links, and the files that hold them."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError
from ..languages import is_language_code, require_language_pair
from ..paths import PathSpec, find_files, format_suffix
from ..python_values import as_texts
from ..rows import Row, fold, read_json_rows
from ..text import DEFAULT_ENCODING, read_lines
from .limits import MAX_CHARACTERS, MAX_LINES, within_limits
from .wrapping import join_texts

Languages = tuple[str, str]
OF_A_LINK = ("score", "similarity", "problems", "confirmed")
_JSON_LINES = (".jsonl", ".json", ".ndjson")
_VECALIGN_LINK = re.compile(r"(\[[\d, ]*\]) *: *(\[[\d, ]*\])(:.*)?")


class Link(NamedTuple):
    """Sentences that translate each other, by 0-based index. A null link has an empty side."""

    source: tuple[int, ...]
    target: tuple[int, ...]
    score: float = 1.0  # the aligner's confidence, from 0 to 1

    @property
    def is_null(self) -> bool:
        return not (self.source and self.target)

    def renumbered(self, source: Sequence[int], target: Sequence[int]) -> "Link":
        """With `source[i]` for each source index i, and likewise for the target."""
        return Link(tuple(source[i] for i in self.source), tuple(target[j] for j in self.target), self.score)


LinkKey = tuple[tuple[int, ...], tuple[int, ...]]


class LinkCheck(NamedTuple):
    """Whether a link's two sides are a sound translation, which its confidence does not say."""

    similarity: float | None  # the cosine of the two sides
    problems: tuple[str, ...] = ()


@dataclass
class Document:
    id: str
    languages: tuple[str, str]
    source: list[str]
    target: list[str]
    links: list[Link] | None = None
    extra: dict[str, Any] = field(default_factory=dict)  # a row's other fields, which are written back
    came_with_links: bool = False  # other than confirmed ones
    confirmed: list[Link] = field(default_factory=list)  # by a person, so that the aligner keeps them
    paragraphs: tuple[list[int], list[int]] | None = None  # the number of each sentence's paragraph
    checks: dict[LinkKey, LinkCheck] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    link_fields: dict[LinkKey, dict[str, Any]] = field(default_factory=dict)  # a file's others, which are written back
    given_scores: dict[LinkKey, float | None] = field(
        default_factory=dict
    )  # as a file had them, or None if it had none

    @property
    def id_field(self) -> str:
        """`id` is also the code of Indonesian."""
        return "document_id" if "id" in map(fold, self.languages) else "id"

    def score_of(self, link: Link) -> float | None:
        """The one to write."""
        return self.given_scores.get(link[:2], round(float(link.score), 3))

    def texts(self, link: Link) -> tuple[str, str]:
        return join_texts(self.source[i] for i in link.source), join_texts(self.target[i] for i in link.target)

    def links_with_fields(self) -> Iterator[tuple[Link, dict[str, Any]]]:
        """Each link, with all that is known of it beside its sentences."""
        confirmed = {link[:2] for link in self.confirmed}
        for link in self.links or []:
            similarity, problems = self.checks.get(link[:2], LinkCheck(None))
            if similarity is not None and link[:2] not in self.given_scores:
                similarity = round(similarity, 3)
            known = zip(
                OF_A_LINK,
                (self.score_of(link), similarity, problems or None, link[:2] in confirmed or None),
                strict=True,
            )
            yield link, {name: value for name, value in known if value is not None} | self.link_fields.get(link[:2], {})


def text_of_field(name: str, value: Any) -> str:
    """For the formats that hold only text."""
    if isinstance(value, float):
        return f"{value:.3f}" if round(value, 3) == value else repr(value)
    if name == "problems":
        return "; ".join(value or ())
    return (
        "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    )


def document_of_lists(source: Any, target: Any, src_lang: str, tgt_lang: str) -> Document:
    """From what a Python caller gave."""
    sides = as_texts(source, "source"), as_texts(target, "target")
    if max(map(len, sides)) > MAX_LINES:
        raise InputError(f"A side is past the limit of {MAX_LINES:,} sentences. Give it in parts.")
    return Document("text", require_language_pair(src_lang, tgt_lang), *sides)


def read_text(path: Path, encoding: str = DEFAULT_ENCODING) -> list[str]:
    return within_limits(path, read_lines(path, encoding, MAX_CHARACTERS))


def read_documents(
    spec: PathSpec, languages: tuple[str, str] | None = None, encoding: str = DEFAULT_ENCODING, gold: bool = False
) -> list[Document]:
    """Documents in JSON Lines, or gold in Vecalign's format. With `gold`, links are required, and else ignored."""
    documents: list[Document] = []
    for path in find_files(spec):
        if gold and format_suffix(path) not in _JSON_LINES:
            found = [_read_vecalign(path, languages, encoding)]
        else:
            require_json_lines(path)
            found = [document_of(row, languages, gold) for row in read_json_rows(path, encoding)]
        if not found:
            raise InputError(f"{path}: the file is empty. Write one document a line.")
        documents += found
    return documents


def require_json_lines(path: Path) -> None:
    if format_suffix(path) not in _JSON_LINES:
        raise InputError(f"{path} is not JSON Lines. Give a text and its translation, or one .jsonl of documents.")


def document_of(row: Row, languages: tuple[str, str] | None, gold: bool) -> Document:
    codes = [key for key, value in row.fields.items() if is_language_code(key) and isinstance(value, list)]
    if languages is None or {fold(code) for code in codes} != {fold(code) for code in languages}:
        if len(codes) == 2 and (languages is None or gold):
            languages = (codes[0], codes[1])
        elif languages is None or not all(isinstance(row.get(code), list) for code in languages):
            raise row.error(
                f"a document needs a list of sentences under each of two language codes"
                f"{f' ({languages[0]}, {languages[1]})' if languages else ''}. Fields found: {', '.join(row.fields)}."
            )
    sides = [row.get(code) for code in languages]
    for code, side in zip(languages, sides, strict=True):
        if not all(isinstance(sentence, str) for sentence in side):
            raise row.error("every sentence must be a string.", code)
        if len(side) > MAX_LINES:
            raise row.error(f"past the limit of {MAX_LINES:,} sentences. Split the document.", code)
    known = {*map(fold, languages), "links"}
    extra = {key: value for key, value in row.fields.items() if fold(key) not in known}
    document = Document("", languages, sides[0], sides[1], extra=extra)
    document.id = str(row.get(document.id_field, row.number))
    document.confirmed = _confirmed_links(row, document)
    links = row.get("links")
    document.came_with_links = len(links) > len(document.confirmed) if isinstance(links, list) else bool(links)
    if gold:
        document.links = _gold_links(row, document)
    return document


def _confirmed_links(row: Row, document: Document) -> list[Link]:
    confirmed: list[Link] = []
    taken: set[tuple[int, int]] = set()
    for position, entry in enumerate(row.get("links") if isinstance(row.get("links"), list) else []):
        fields = Row(row.source, row.number, entry if isinstance(entry, dict) else {})
        if fields.get("confirmed") is True:
            link = _checked_link(row, f"links.{position}", [fields.get(code) for code in document.languages], document)
            sentences = {(side, index) for side in (0, 1) for index in link[:2][side]}
            if sentences & taken:
                raise row.error("two confirmed links share a sentence. Correct one.", f"links.{position}")
            taken |= sentences
            confirmed += [link] if sentences else []
            document.link_fields[link[:2]] = other_fields(fields.fields, document.languages)
    return confirmed


def other_fields(fields: Mapping[str, Any], texts_under: Collection[str]) -> dict[str, Any]:
    """Those of a link that nearkin gives no meaning."""
    known = {*map(fold, texts_under), *OF_A_LINK}
    return {name: value for name, value in fields.items() if fold(name) not in known}


def _gold_links(row: Row, document: Document) -> list[Link]:
    if not isinstance(row.get("links"), list):
        raise row.error("gold documents need their list of links. Add it.", "links")
    links = []
    for position, entry in enumerate(row.get("links")):
        link = Row(row.source, row.number, entry if isinstance(entry, dict) else {})
        if not link.get("swapped"):
            sides = [link.get(code) for code in document.languages]
            links.append(_checked_link(row, f"links.{position}", sides, document))
    return links


def _checked_link(row: Row, place: str | None, sides: list[Any], document: Document) -> Link:
    for code, indices, side in zip(document.languages, sides, (document.source, document.target), strict=True):
        if not isinstance(indices, list):
            raise row.error(f"a link needs a list of indices for {code}; write [] for none.", place)
        for index in indices:
            if type(index) is not int:
                raise row.error(f"the index {index!r} is no integer. Write it without quotes or a point.", place)
            if not 0 <= index < len(side):
                raise row.error(
                    f"the index {index!r} is out of range: {code} has {len(side)} sentences, counted from 0.", place
                )
    return Link(tuple(sorted(sides[0])), tuple(sorted(sides[1])))


def vecalign_texts(path: Path, languages: tuple[str, str] | None) -> tuple[tuple[str, str], list[Path]]:
    """`a.defr` holds the links between `a.de` and `a.fr`."""
    languages = languages or (path.suffix[1:3], path.suffix[3:])
    texts = [path.with_suffix(f".{code}") for code in languages if code]
    if len(texts) < 2 or not all(text.is_file() and text != path for text in texts):
        raise InputError(
            f"{path} is no gold file. Give JSON Lines, or Vecalign's links file such as a.defr, beside a.de and a.fr."
        )
    return require_language_pair(*languages), texts


def _read_vecalign(path: Path, languages: tuple[str, str] | None, encoding: str) -> Document:
    languages, texts = vecalign_texts(path, languages)
    document = Document(path.stem, languages, read_text(texts[0], encoding), read_text(texts[1], encoding))
    document.links = []
    for number, line in enumerate(read_lines(path, encoding), start=1):
        row = Row(str(path), number, {})
        if match := _VECALIGN_LINK.fullmatch(line.strip()):
            sides = [[int(index) for index in re.findall(r"\d+", match[side])] for side in (1, 2)]
            document.links.append(_checked_link(row, None, sides, document))
        elif line.strip():
            raise row.error("not a link. Write links as [0, 1]:[0].")
    return document
