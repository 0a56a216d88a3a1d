"""The file in an output folder that each document gets."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..formats.documents.inputs import without_format

_LONGEST_BYTES = 200  # most file systems take 255
_UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]|^[.\s]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)|__macosx)', re.I)


def names_of_files(sources: Sequence[Path], folder: Path) -> list[str]:
    """`a/b.ar.docx` gives `a/b.ar.jsonl`. Two files that differ only in their format keep it."""
    whole = [source.relative_to(folder).as_posix() for source in sources]
    stems = [without_format(re.sub(r"(?i)\.gz$", "", name)) for name in whole]
    counts = Counter(map(_folded, stems))
    return [*_distinct(stem if counts[_folded(stem)] == 1 else name for stem, name in zip(stems, whole, strict=True))]


def names_of_ids(ids: Iterable[str]) -> list[str]:
    """An id is the user's text, and must name no other place, and no hidden file."""
    return [*_distinct(_UNSAFE.sub("_", each) or "_" for each in ids)]


def _distinct(stems: Iterable[str]) -> Iterator[str]:
    taken, copies = set[str](), Counter[str]()
    for stem in stems:
        folder, slash, last = stem.rpartition("/")
        name = short = folder + slash + (last.encode(errors="replace")[:_LONGEST_BYTES].decode(errors="ignore"))
        while _folded(name) in taken:
            copies[_folded(short)] += 1
            name = f"{short}~{copies[_folded(short)] + 1}"
        taken.add(_folded(name))
        yield f"{name}.jsonl"


def _folded(name: str) -> str:
    """As the file systems of macOS and Windows compare names."""
    return unicodedata.normalize("NFC", name).casefold()
