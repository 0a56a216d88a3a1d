"""What `nearkin align` is pointed at: two texts, two folders, one folder, or documents in JSON Lines."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..paths import find_files, format_suffix, name_skipped, visible_files
from ..rows import Row, read_json_rows, scan_json_rows
from ..text import is_non_ascii_utf8
from .document import Document, Languages, document_of, require_json_lines
from .readers import DOCUMENT_SUFFIXES
from .spool import Spool
from .texts import Encodings, document_of_texts

log = logging.getLogger(__name__)


class TextPair(NamedTuple):
    id: str
    source: Path
    target: Path


@dataclass
class TextInputs:
    """Files that are not read yet."""

    place: Path  # the sources' folder, or the one source
    languages: Languages
    encodings: Encodings
    split: bool
    pairs: list[TextPair]
    unpaired: tuple[list[Path], list[Path]] = field(default_factory=lambda: ([], []))  # whose names match none
    usual_format = "tsv"

    @property
    def sources(self) -> list[Path]:
        return sorted([*(pair.source for pair in self.pairs), *self.unpaired[0]])

    @property
    def files(self) -> list[Path]:
        return [*self.sources, *(pair.target for pair in self.pairs), *self.unpaired[1]]

    def read(self, pair: TextPair) -> Document:
        texts = self.encodings.read(pair.source, 0), self.encodings.read(pair.target, 1)
        return document_of_texts(pair.id, texts, self.languages, self.split)


@dataclass
class RowInputs:
    """Documents in JSON Lines. A row that is no document stands as its error."""

    files: list[Path]
    documents: Spool[Document | InputError]
    languages: Languages  # of the first
    usual_format = "jsonl"


class _Folder(NamedTuple):
    path: Path
    files: list[Path]


def find_inputs(
    source: Path,
    target: Path | None,
    languages: Languages | None,
    encodings: Encodings,
    split: bool,
    out_dir: Path | None = None,
) -> TextInputs | RowInputs:
    """`out_dir` may be inside a folder of inputs, and is then passed over. With it, a bad row stops no other."""
    if target is not None:
        if missing := [path for path in (source, target) if not path.exists()]:
            raise InputError(f"{missing[0]}: no such file. Check the path.")
        languages = _required(languages)
        if source.is_dir() != target.is_dir():
            raise InputError(f"One of {source} and {target} is a folder. Give two files, or two folders.")
        if not source.is_dir():
            return TextInputs(source, languages, encodings, split, [TextPair(source.stem, source, target)])
        first = _listed(source, out_dir)
        return _pair_files(first, first if source == target else _listed(target, out_dir), languages, encodings, split)
    if source.is_dir():
        folder = _listed(source, out_dir)
        files = [path for path in folder.files if format_suffix(path) == ".jsonl"]
        if not files:
            return _pair_files(folder, folder, _required(languages), encodings, split)
        if of_texts := _languages_of_texts_beside_output(folder, files, languages, encodings.both):
            return _pair_files(folder, folder, of_texts, encodings, split)
        _name_others(folder, files, "they are not .jsonl files")
    else:
        files = find_files(source)
    if split or encodings.source or encodings.target:
        flag = "--split" if split else "--src-encoding" if encodings.source else "--tgt-encoding"
        raise InputError(f"{flag} is for text files. Documents in JSON Lines hold both sides' sentences as lists.")
    return _read_rows(files, languages, encodings.both, skips_bad=out_dir is not None)


def _listed(folder: Path, out_dir: Path | None) -> _Folder:
    if out_dir is not None and out_dir.resolve() == folder.resolve():
        raise InputError(f"{folder} holds the inputs. Give --out-dir a folder of its own.")
    return _Folder(folder, visible_files(folder, without=out_dir))


def _name_others(folder: _Folder, used: list[Path], reason: str) -> None:
    name_skipped(folder.path, [path.relative_to(folder.path) for path in sorted({*folder.files} - {*used})], reason)


def _required(languages: Languages | None) -> Languages:
    if languages is None:
        raise InputError("Name the languages, as in --src-lang ar --tgt-lang en.")
    return languages


def _read_rows(files: list[Path], languages: Languages | None, encoding: str, skips_bad: bool) -> RowInputs:
    documents, linked, first = Spool[Document | InputError](), 0, None
    for found in (each for file in files for each in _documents_in(file, languages, encoding)):
        if isinstance(found, Document):
            first, linked = first or found.languages, linked + found.came_with_links
        elif not skips_bad:
            raise found
        documents.append(found)
    if first is None:
        raise InputError(str(documents[0]))
    if linked:
        log.warning(
            "%d of %d documents have links already. They are aligned afresh, so the output does not have those links, "
            "nor any corrections to them, except the links that are marked as confirmed.",
            linked,
            len(documents),
        )
    return RowInputs(files, documents, languages or first)


def _documents_in(file: Path, languages: Languages | None, encoding: str) -> Iterator[Document | InputError]:
    require_json_lines(file)
    row = None
    for row in scan_json_rows(file, encoding):
        try:
            yield document_of(row, languages, gold=False) if isinstance(row, Row) else row
        except InputError as error:
            yield error
    if row is None:
        yield InputError(f"{file}: the file is empty. Write one document a line.")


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


def _pair_files(
    source: _Folder, target: _Folder, languages: Languages, encodings: Encodings, split: bool
) -> TextInputs:
    sources, targets = (
        _texts_by_name(folder, code, source == target) for folder, code in zip((source, target), languages, strict=True)
    )
    if not (sources and targets):
        raise no_pair_in(source.path, languages)
    if source == target:
        _name_others(source, [*sources.values(), *targets.values()], "they are not texts named by language")
    pairs = _with_the_same_name(sources, targets)
    return TextInputs(source.path, languages, encodings, split, pairs, ([*sources.values()], [*targets.values()]))


def _with_the_same_name(sources: dict[str, Path], targets: dict[str, Path]) -> list[TextPair]:
    """The pairs are taken out of both. A text and its translation may be in two formats."""
    pairs = [TextPair(name, sources.pop(name), targets.pop(name)) for name in list(sources) if name in targets]
    by_stem = {without_format(name): name for name in targets}
    for name in list(sources):
        if (other := by_stem.pop(without_format(name), None)) is not None:
            pairs.append(TextPair(name, sources.pop(name), targets.pop(other)))
    return pairs


def without_format(name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    return stem if f".{suffix.lower()}" in (".txt", *DOCUMENT_SUFFIXES) else name


def no_pair_in(folder: Path, languages: Languages) -> InputError:
    return InputError(
        f"No pair of files was found in {folder}. Name them alike in two folders, "
        f"or as a.{languages[0]}.txt and a.{languages[1]}.txt in one."
    )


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
