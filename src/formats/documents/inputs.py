"""What `nearkin align` is pointed at: two texts, two folders, one folder, or documents in JSON Lines."""

import logging
import re
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..languages import looks_swapped
from ..paths import find_files, format_suffix, name_skipped, visible_files
from ..rows import read_json_rows
from ..text import is_non_ascii_utf8
from .document import Document, document_of, read_documents, read_text, split_sentences

log = logging.getLogger(__name__)

Languages = tuple[str, str]


class Encodings(NamedTuple):
    both: str
    source: str | None = None
    target: str | None = None


class Inputs(NamedTuple):
    documents: list[Document]
    files: list[Path]
    usual_format: str  # of the output


def read_inputs(
    source: Path, target: Path | None, languages: Languages | None, encodings: Encodings, split: bool
) -> Inputs:
    if target is not None:
        return _read_texts(source, target, languages, encodings, split)
    if source.is_dir():
        json_lines = [path for path in visible_files(source) if format_suffix(path) == ".jsonl"]
        if not json_lines:
            return _read_texts(source, source, languages, encodings, split)
        if of_texts := _languages_of_texts_beside_output(source, json_lines, languages, encodings.both):
            return _read_texts(source, source, of_texts, encodings, split)
    if split or encodings.source or encodings.target:
        flag = "--split" if split else "--src-encoding" if encodings.source else "--tgt-encoding"
        raise InputError(f"{flag} is for text files. Documents in JSON Lines hold both sides' sentences as lists.")
    files = find_files(source)
    documents = read_documents(files, languages, encodings.both)
    if linked := sum(document.came_with_links for document in documents):
        log.warning(
            "%d of %d documents have links already. They are aligned afresh, so the output does not have those links, "
            "nor any corrections to them.",
            linked,
            len(documents),
        )
    return Inputs(documents, files, "jsonl")


def _languages_of_texts_beside_output(
    folder: Path, files: list[Path], languages: Languages | None, encoding: str
) -> Languages | None:
    """None unless the folder holds pairs of texts, and its JSON Lines `files` are aligned already."""
    # The output is UTF-8 whatever the texts are, and documents are in the encoding that was named.
    first_rows = [
        next(read_json_rows(file, "utf-8-sig" if is_non_ascii_utf8(file) else encoding), None) for file in files
    ]
    rows = [row for row in first_rows if row is not None and row.has("links")]
    if len(rows) < len(files):
        return None
    languages = languages or document_of(rows[0], None, gold=False).languages
    sources, targets = (_texts_by_name(folder, language, needs_code=True) for language in languages)
    return languages if sources.keys() & targets.keys() else None


def _read_texts(source: Path, target: Path, languages: Languages | None, encodings: Encodings, split: bool) -> Inputs:
    if missing := [path for path in (source, target) if not path.exists()]:
        raise InputError(f"{missing[0]}: no such file. Check the path.")
    if languages is None:
        raise InputError("Name the languages, as in --src-lang ar --tgt-lang en.")
    if source.is_dir() != target.is_dir():
        raise InputError(f"One of {source} and {target} is a folder. Give two files, or two folders.")
    pairs = pair_files(source, target, languages) if source.is_dir() else {source.stem: (source, target)}
    documents = [_read_pair(name, *files, languages, encodings, split) for name, files in pairs.items()]
    return Inputs(documents, [file for files in pairs.values() for file in files], "tsv")


def _read_pair(
    name: str, source: Path, target: Path, languages: Languages, encodings: Encodings, split: bool
) -> Document:
    sides = [
        _read_side(source, encodings.source, encodings.both, "--src-encoding"),
        _read_side(target, encodings.target, encodings.both, "--tgt-encoding"),
    ]
    if looks_swapped(" ".join(sides[0][:200])[:20_000], " ".join(sides[1][:200])[:20_000], languages):
        raise InputError(
            f"{source} seems to be in {languages[1]} and {target} in {languages[0]}. "
            "Swap the two files, or --src-lang and --tgt-lang."
        )
    if split:
        sides = [split_sentences(side, language) for side, language in zip(sides, languages, strict=True)]
    return Document(name, languages, sides[0], sides[1])


def _read_side(path: Path, own_encoding: str | None, shared_encoding: str, flag: str) -> list[str]:
    # A one-byte encoding reads any bytes without an error, so the flag that suits one side would garble the other.
    if own_encoding is None and not re.match(r"utf.?8|u8", shared_encoding, re.I) and is_non_ascii_utf8(path):
        raise InputError(
            f"{path} is UTF-8, which --encoding {shared_encoding} would garble. Give each side its own encoding with "
            f"--src-encoding and --tgt-encoding, here {flag} utf-8."
        )
    return read_text(path, own_encoding or shared_encoding)


def pair_files(source: Path, target: Path, languages: Languages) -> dict[str, tuple[Path, Path]]:
    """Match files by name, in two folders or one. A language code in a name, as in `a.ar.txt`, is set aside."""
    sources = _texts_by_name(source, languages[0], needs_code=source == target)
    targets = _texts_by_name(target, languages[1], needs_code=source == target)
    for name in sorted(sources.keys() ^ targets.keys()):
        log.warning("%s has no counterpart and is left out.", sources.get(name) or targets[name])
    pairs = {name: (path, targets[name]) for name, path in sources.items() if name in targets}
    if not pairs:
        raise InputError(
            f"No pair of files was found in {source}. Name them alike in two folders, "
            f"or as a.{languages[0]}.txt and a.{languages[1]}.txt in one."
        )
    if source == target:
        others = sorted(set(visible_files(source)) - {*sources.values(), *targets.values()})
        name_skipped(source, [path.relative_to(source) for path in others], "they are not texts named by language")
    return pairs


def _texts_by_name(folder: Path, language: str, needs_code: bool) -> dict[str, Path]:
    code = re.compile(rf"(^|[._/-]){re.escape(language)}(?=$|[._/-])", re.IGNORECASE)
    files: dict[str, Path] = {}
    for path in visible_files(folder):
        name = path.relative_to(folder).as_posix()
        if not needs_code or (code.search(name) and format_suffix(path) != ".jsonl"):
            key = code.sub("", name).strip("._/-")
            if key in files:
                raise InputError(f"{files[key]} and {path} both stand for {key}. Rename or move one.")
            files[key] = path
    return files
