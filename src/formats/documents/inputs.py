"""What `nearkin align` is pointed at: two texts, two folders, one folder, or documents in JSON Lines."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..languages import looks_swapped
from ..paths import find_files, format_suffix, name_skipped, visible_files
from ..rows import read_json_rows
from ..text import is_non_ascii_utf8
from .document import Document, Languages, document_of, read_documents, read_text
from .limits import within_limits
from .readers import DOCUMENT_SUFFIXES, is_laid_out, read_paragraphs
from .splitting import split_paragraphs
from .wrapping import join_texts, unwrapped

log = logging.getLogger(__name__)


class Text(NamedTuple):
    path: Path
    lines: list[str]
    is_laid_out: bool = False  # so that its lines are paragraphs

    def paragraphs(self, language: str) -> list[list[str]]:
        """The sentences of each."""
        paragraphs = split_paragraphs(self.lines if self.is_laid_out else list(unwrapped(self.lines)), language)
        within_limits(self.path, (sentence for paragraph in paragraphs for sentence in paragraph))
        return paragraphs


def read_side(path: Path, encoding: str) -> Text:
    if not is_laid_out(path):
        return Text(path, read_text(path, encoding))
    paragraphs = read_paragraphs(path, encoding)
    if format_suffix(path) in (".md", ".markdown"):  # with no markup it is plain text, and keeps its line numbers
        lines = read_text(path, encoding)
        if join_texts(lines).split() == join_texts(paragraphs).split():
            return Text(path, lines)
    return Text(path, paragraphs, is_laid_out=True)


def document_of_texts(name: str, texts: tuple[Text, Text], languages: tuple[str, str], split: bool) -> Document:
    """If either side is laid out, both are running text."""
    source, target = texts
    if looks_swapped(" ".join(source.lines[:200])[:20_000], " ".join(target.lines[:200])[:20_000], languages):
        raise InputError(
            f"{source.path} seems to be in {languages[1]} and {target.path} in {languages[0]}. "
            "Swap the two files, or --src-lang and --tgt-lang."
        )
    if not (split or source.is_laid_out or target.is_laid_out):
        return Document(name, languages, source.lines, target.lines)
    sides = [text.paragraphs(language) for text, language in zip(texts, languages, strict=True)]
    sentences = [[sentence for paragraph in side for sentence in paragraph] for side in sides]
    numbers = [[number for number, paragraph in enumerate(side) for _ in paragraph] for side in sides]
    return Document(name, languages, sentences[0], sentences[1], paragraphs=(numbers[0], numbers[1]))


class Encodings(NamedTuple):
    both: str
    source: str | None = None
    target: str | None = None


class Inputs(NamedTuple):
    documents: list[Document]
    files: list[Path]
    usual_format: str  # of the output
    unpaired: tuple[Sequence[Text], Sequence[Text]] = ((), ())  # sources and targets whose names match none
    unreadable: Sequence[InputError] = ()  # of a folder's files


class _Folder(NamedTuple):
    path: Path
    files: list[Path]


def _folders(source: Path, target: Path) -> tuple[_Folder, _Folder]:
    first = _Folder(source, visible_files(source))
    return first, first if source == target else _Folder(target, visible_files(target))


def _required(languages: Languages | None) -> Languages:
    if languages is None:
        raise InputError("Name the languages, as in --src-lang ar --tgt-lang en.")
    return languages


def read_inputs(
    source: Path, target: Path | None, languages: Languages | None, encodings: Encodings, split: bool
) -> Inputs:
    if target is not None:
        return _read_texts(source, target, languages, encodings, split)
    if source.is_dir():
        folder = _Folder(source, visible_files(source))
        json_lines = [path for path in folder.files if format_suffix(path) == ".jsonl"]
        if not json_lines:
            return _read_folders(folder, folder, _required(languages), encodings, split)
        if of_texts := _languages_of_texts_beside_output(folder, json_lines, languages, encodings.both):
            return _read_folders(folder, folder, of_texts, encodings, split)
    if split or encodings.source or encodings.target:
        flag = "--split" if split else "--src-encoding" if encodings.source else "--tgt-encoding"
        raise InputError(f"{flag} is for text files. Documents in JSON Lines hold both sides' sentences as lists.")
    files = find_files(source)
    documents = read_documents(files, languages, encodings.both)
    if linked := sum(document.came_with_links for document in documents):
        log.warning(
            "%d of %d documents have links already. They are aligned afresh, so the output does not have those links, "
            "nor any corrections to them, except the links that are marked as confirmed.",
            linked,
            len(documents),
        )
    return Inputs(documents, files, "jsonl")


def _languages_of_texts_beside_output(
    folder: _Folder, files: list[Path], languages: Languages | None, encoding: str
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
    languages = _required(languages)
    if source.is_dir() != target.is_dir():
        raise InputError(f"One of {source} and {target} is a folder. Give two files, or two folders.")
    if source.is_dir():
        return _read_folders(*_folders(source, target), languages, encodings, split)
    texts = _read_side(source, 0, encodings), _read_side(target, 1, encodings)
    return Inputs([document_of_texts(source.stem, texts, languages, split)], [source, target], "tsv")


def _read_folders(source: _Folder, target: _Folder, languages: Languages, encodings: Encodings, split: bool) -> Inputs:
    named = [
        _texts_by_name(folder, code, source == target) for folder, code in zip((source, target), languages, strict=True)
    ]
    if not all(named):
        raise no_pair_in(source.path, languages)
    files = [file for side in named for file in side.values()]
    if source == target:
        others = sorted(set(source.files) - set(files))
        name_skipped(
            source.path, [path.relative_to(source.path) for path in others], "they are not texts named by language"
        )
    documents, unreadable = [], []
    for name, paths in _with_the_same_name(*named).items():
        try:
            texts = _read_side(paths[0], 0, encodings), _read_side(paths[1], 1, encodings)
            documents.append(document_of_texts(name, texts, languages, split))
        except InputError as error:
            unreadable.append(error)
    unpaired: tuple[list[Text], list[Text]] = [], []
    for which, path in [(side, file) for side in (0, 1) for file in named[side].values()]:
        if not all(named):
            warn_of_no_counterpart(path)
            continue
        try:
            unpaired[which].append(_read_side(path, which, encodings))
        except InputError as error:
            unreadable.append(error)
    if not documents and not all(unpaired):
        raise InputError("\n".join(map(str, unreadable)))
    return Inputs(documents, files, "tsv", unpaired, unreadable)


def _with_the_same_name(sources: dict[str, Path], targets: dict[str, Path]) -> dict[str, tuple[Path, Path]]:
    """The pairs are taken out of both. A text and its translation may be in two formats."""
    pairs = {name: (sources.pop(name), targets.pop(name)) for name in list(sources) if name in targets}
    by_stem = {_without_format(name): name for name in targets}
    for name in list(sources):
        if (other := by_stem.pop(_without_format(name), None)) is not None:
            pairs[name] = sources.pop(name), targets.pop(other)
    return pairs


def _without_format(name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    return stem if f".{suffix.lower()}" in (".txt", *DOCUMENT_SUFFIXES) else name


def no_pair_in(folder: Path, languages: Languages) -> InputError:
    return InputError(
        f"No pair of files was found in {folder}. Name them alike in two folders, "
        f"or as a.{languages[0]}.txt and a.{languages[1]}.txt in one."
    )


def warn_of_no_counterpart(path: Path) -> None:
    log.warning("%s has no counterpart and is left out.", path)


def _read_side(path: Path, which: int, encodings: Encodings) -> Text:
    own, flag = ((encodings.source, "--src-encoding"), (encodings.target, "--tgt-encoding"))[which]
    # A one-byte encoding reads any bytes without an error, so the flag that suits one side would garble the other.
    is_text = format_suffix(path) not in (".docx", ".epub", ".pdf")
    if own is None and is_text and not re.match(r"utf.?8|u8", encodings.both, re.I) and is_non_ascii_utf8(path):
        raise InputError(
            f"{path} is UTF-8, which --encoding {encodings.both} would garble. Give each side its own encoding with "
            f"--src-encoding and --tgt-encoding, here {flag} utf-8."
        )
    return read_side(path, own or encodings.both)


def _texts_by_name(folder: _Folder, language: str, needs_code: bool) -> dict[str, Path]:
    code = re.compile(rf"(^|[._/-]){re.escape(language)}(?=$|[._/-])", re.IGNORECASE)
    files: dict[str, Path] = {}
    for path in folder.files:
        name = path.relative_to(folder.path).as_posix()
        if not needs_code or (code.search(name) and format_suffix(path) != ".jsonl"):
            key = code.sub("", name).strip("._/-")
            if key in files:
                raise InputError(f"{files[key]} and {path} both stand for {key}. Rename or move one.")
            files[key] = path
    return files
