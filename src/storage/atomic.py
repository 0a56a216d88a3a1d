"""Writes that appear whole or not at all."""

import os
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from ..errors import InputError

# A file's name may hold bytes that are not UTF-8, as after unzipping on another system. They are spelt out.
UNENCODABLE = "backslashreplace"
_PARTIAL = re.compile(r"\.(?P<name>.*)\.(?P<process>\d{1,9})\.partial")


def _partial(path: Path) -> Path:
    # Beside the target, since a move between file systems is not atomic.
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{_short_name(path)}.{os.getpid()}.partial")


def _short_name(path: Path) -> str:
    """Long names that begin alike stay apart, since machines that share a folder may have one process id."""
    return path.name if len(path.name) <= 50 else f"{path.name[:42]}{zlib.crc32(os.fsencode(path.name)):08x}"


def _flush_to_disk(path: Path) -> None:
    with path.open("r+b") as stream:
        os.fsync(stream.fileno())


def _take_permissions(partial: Path, replaced: Path) -> None:
    if hasattr(os, "chown"):
        with suppress(PermissionError):  # only a member of the group may give a file to it
            os.chown(partial, -1, replaced.stat().st_gid)
    shutil.copymode(replaced, partial)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """A path to write to, which replaces `path`, and keeps its permissions, if the block succeeds."""
    with atomic_files([path]) as (partial,):
        yield partial


@contextmanager
def atomic_files(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """As `atomic_file`. Nothing is replaced until every file is on the disk."""
    # A pipe or a device cannot be replaced.
    partials = {path: _partial(path.resolve()) for path in paths if path.is_file() or not path.exists()}
    try:
        for path in filter(Path.exists, partials):
            partials[path].touch(0o600)  # the file that it replaces may be private
        yield [partials.get(path, path) for path in paths]
        for path, partial in partials.items():
            _flush_to_disk(partial)
            if path.exists():
                _take_permissions(partial, path)
        for path, partial in partials.items():
            partial.replace(path.resolve())
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `path` if the block succeeds. `path` must be new or empty."""
    require_unused(path)
    remove_abandoned([path])
    partial = _partial(path.resolve())
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    try:
        if path.exists():
            _take_permissions(partial, path)
        yield partial
        for file in filter(Path.is_file, partial.rglob("*")):
            _flush_to_disk(file)
        target = path.resolve()
        if target.exists():
            target.rmdir()  # Windows renames nothing onto a folder, even an empty one
        partial.replace(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as partial:
        partial.write_text(text, encoding="utf-8", errors=UNENCODABLE, newline="")


def remove_partials(folder: Path) -> None:
    """Clear away what a killed writer left, in a folder that no other process writes to."""
    for partial in [each for each in folder.rglob(".*.partial") if _PARTIAL.fullmatch(each.name)]:
        _remove(partial)


def remove_abandoned(paths: Iterable[Path]) -> None:
    """Clear away what killed writers of these paths left beside them."""
    names: dict[Path, set[str]] = {}
    for target in map(Path.resolve, paths):
        names.setdefault(target.parent, set()).add(_short_name(target))
    for partial in [each for folder in names for each in folder.glob(".*.partial")]:
        named = _PARTIAL.fullmatch(partial.name)
        if named and named["name"] in names[partial.parent] and not psutil.pid_exists(int(named["process"])):
            _remove(partial)


def _remove(partial: Path) -> None:
    if partial.is_dir():
        shutil.rmtree(partial, ignore_errors=True)
    else:
        partial.unlink(missing_ok=True)


def require_unused(folder: Path) -> None:
    _require_folder_above(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already, and is never overwritten. Name a new folder.")


def require_place_for_a_file(path: Path) -> None:
    _require_folder_above(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")


def _require_folder_above(path: Path) -> None:
    above = next(parent for parent in path.absolute().parents or [path] if parent.exists())
    if not above.is_dir():
        raise InputError(f"{path} cannot be written, because {above} is a file. Name another place.")
