"""Two text files whose lines translate each other, named as `a.ar.txt` and `a.en.txt`, or as `a.ar` and `a.en`."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from ...errors import InputError
from ..languages import is_known_language
from ..text import read_lines

_ENDING = re.compile(r"(\.txt)?(\.gz)?$", re.IGNORECASE)


def language_in_name(path: Path) -> str | None:
    code = _ENDING.sub("", path.name).rpartition(".")[2]
    return code if is_known_language(code) else None


def texts_beside(path: Path, languages: Sequence[str]) -> tuple[Path, Path] | None:
    """The source and the target, if `path` is one of them and the other is beside it."""
    for own in languages:
        if named := re.fullmatch(rf"(.+\.){re.escape(own)}((?:\.txt)?(?:\.gz)?)", path.name, re.IGNORECASE):
            source, target = (path if code == own else path.with_name(named[1] + code + named[2]) for code in languages)
            return (source, target) if source.is_file() and target.is_file() else None
    return None


def paths_for(output: Path, languages: Sequence[str]) -> list[Path]:
    stem = _ENDING.sub("", output.name)
    return [output.with_name(f"{stem}.{code}{output.name.removeprefix(stem)}") for code in languages]


def read_line_pairs(source: Path, target: Path, encoding: str) -> Iterator[tuple[str, str]]:
    for pair in zip_longest(read_lines(source, encoding), read_lines(target, encoding)):
        if None in pair and any(line and line.strip() for line in pair):
            shorter, longer = (source, target) if pair[0] is None else (target, source)
            raise InputError(f"{shorter} has fewer lines than {longer}, so they are not parallel. Run nearkin align.")
        yield pair[0] or "", pair[1] or ""
