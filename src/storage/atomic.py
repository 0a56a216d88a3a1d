"""Writes that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError

# A file's name may hold bytes that are not UTF-8, as after unzipping on another system. They are spelt out.
UNENCODABLE = "backslashreplace"


def _partial(path: Path) -> Path:
    # Beside the target, since a move between file systems is not atomic.
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name[:60]}.{os.getpid()}.partial")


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
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        yield path
        return
    partial = _partial(path.resolve())
    try:
        if path.exists():
            partial.touch(0o600)  # the file that it replaces may be private
        yield partial
        _flush_to_disk(partial)
        if path.exists():
            _take_permissions(partial, path)
        partial.replace(path.resolve())
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `path` if the block succeeds. `path` must be new or empty."""
    require_unused(path)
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
    """Clear away what a killed writer left."""
    for partial in list(folder.rglob(".*.partial")):
        if partial.is_dir():
            shutil.rmtree(partial)
        else:
            partial.unlink()


def require_unused(folder: Path) -> None:
    _require_folder_above(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already, and is never overwritten. Name a new folder.")


def require_output_file(path: Path | None, inputs: Iterable[Path]) -> None:
    if path is None:
        return
    _require_folder_above(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is also an input, and would be overwritten. Name another file.")


def _require_folder_above(path: Path) -> None:
    above = next(parent for parent in path.absolute().parents or [path] if parent.exists())
    if not above.is_dir():
        raise InputError(f"{path} cannot be written, because {above} is a file. Name another place.")
