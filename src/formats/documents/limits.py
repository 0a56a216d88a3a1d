"""How large one side of a document may be."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

from ...errors import InputError

MAX_LINES = 200_000
MAX_CHARACTERS = 30_000_000
MAX_FILE_BYTES = 500_000_000  # with its pictures
MAX_MARKUP_CHARACTERS = 50_000_000


def within_limits(path: Path, lines: Iterable[str]) -> list[str]:
    kept, characters = [], 0
    for line in lines:
        kept.append(line)
        characters += len(line)
        if len(kept) > MAX_LINES or characters > MAX_CHARACTERS:
            raise InputError(
                f"{path}: past the limit of {MAX_LINES:,} lines or {MAX_CHARACTERS:,} characters. Align it in parts."
            )
    return kept


def require_little_markup(path: Path, archive: zipfile.ZipFile, names: Iterable[str]) -> None:
    if sum(archive.getinfo(name).file_size for name in names) > MAX_MARKUP_CHARACTERS:
        raise InputError(f"{path}: past the limit of {MAX_MARKUP_CHARACTERS // 10**6} MB of markup. Align it in parts.")
