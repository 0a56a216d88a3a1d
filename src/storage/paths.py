"""Paths, globs and folders as users name them."""

import glob
from collections.abc import Iterable, Sequence
from pathlib import Path

import xxhash

from ..errors import InputError

PathSpec = str | Path | Sequence[str | Path]


def as_list(spec: PathSpec) -> list[str]:
    return [str(entry) for entry in (spec if isinstance(spec, list | tuple) else [spec])]


def format_suffix(path: Path) -> str:
    """The suffix that names a file's format: `.jsonl` for `Rows.JSONL.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def find_files(spec: PathSpec, suffixes: Sequence[str] = (".jsonl",)) -> list[Path]:
    """The files that paths, globs and folders name. A folder gives the files below it that have one of `suffixes`."""
    files: list[Path] = []
    for entry in as_list(spec):
        named = Path(entry).expanduser()
        matches = [named] if named.exists() else sorted(map(Path, glob.glob(str(named), recursive=True)))  # noqa: PTH207
        if not matches:
            raise InputError(f"{entry}: no such file. Check the path; a relative one starts from {Path.cwd()}.")
        for match in matches:
            files += _files_below(match, suffixes) if match.is_dir() else [match]
    if not files:
        raise InputError("The list of files is empty. Name at least one.")
    return list(dict.fromkeys(files))


def _files_below(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and format_suffix(path) in suffixes and not path.name.startswith(".")
    ]
    if not files:
        raise InputError(f"{folder}: this folder holds no {' or '.join(suffixes)} file. Name the files themselves.")
    return files


def fingerprint(files: Iterable[Path]) -> str:
    """A digest of the files' contents, whatever their names."""
    digest = xxhash.xxh3_128()
    for path in files:
        with path.open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
        digest.update(b"\0")
    return digest.hexdigest()
