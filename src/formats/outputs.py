"""What `-o` names: the format that its suffix asks for, and a stream that loses nothing."""

import gzip
import io
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TextIO, cast

from ..errors import InputError
from ..storage.atomic import UNENCODABLE, atomic_files, remove_abandoned
from .paths import format_suffix

_SAME_FORMAT = {"ndjson": "jsonl", "htm": "html", "tab": "tsv", "pq": "parquet", "xlf": "xliff"}
# A reader of such a file expects that format. Any other suffix, such as .txt or .out, promises none.
_FORMAT_NAMES = """
csv tsv json jsonl yaml yml toml xml html xhtml md tex rtf pdf doc docx odt xls xlsx xlsm xlsb ods numbers pptx epub
tmx tbx xlf xliff sdlxliff po pot srt vtt links parquet arrow feather avro orc npy npz pkl pickle pt pth h5 hdf5 mat rds
safetensors db sqlite sqlite3 duckdb png jpg jpeg svg zip tar tgz bz2 xz zst lz4 7z rar
"""


def format_named_by(path: Path | None, writable: Collection[str], usual: str) -> str:
    """The format to write to `path`: the one that its suffix names, or `usual` if the suffix names none."""
    suffix = format_suffix(path)[1:] if path else ""
    named = _SAME_FORMAT.get(suffix, suffix)
    if named in writable:
        return named
    if named in _FORMAT_NAMES.split():
        suffixes = ", ".join(f".{name}" for name in writable)
        raise InputError(f"{path}: this command cannot write .{suffix} files. End the name with one of {suffixes}.")
    return usual


@contextmanager
def open_binary_output(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears when the block succeeds, compressed if its name ends in `.gz`."""
    with open_binary_outputs([path]) as (stream,):
        yield stream


@contextmanager
def open_binary_outputs(paths: Sequence[Path]) -> Iterator[list[IO[bytes]]]:
    """Files that belong together. None appears until all are written."""
    replaced = [path for path in paths if not is_open_already(path)]
    remove_abandoned(replaced)
    with atomic_files(replaced) as partials, ExitStack() as stack:
        streams: list[IO[bytes]] = []
        stream: IO[bytes]
        for path in paths:
            stream = stack.enter_context(
                partials[replaced.index(path)].open("wb") if path in replaced else path.open("ab")
            )
            if path.suffix.lower() == ".gz":
                stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile(path.name, "wb", fileobj=stream, mtime=0)))
            streams.append(stream)
        yield streams


@contextmanager
def open_output(path: Path | None) -> Iterator[TextIO]:
    """Standard output, or a text file that appears when the block succeeds."""
    if path is None:
        yield sys.stdout
        return
    with (
        open_binary_output(path) as binary,
        io.TextIOWrapper(binary, encoding="utf-8", errors=UNENCODABLE, newline="") as stream,
    ):
        yield stream


def is_open_already(path: Path) -> bool:
    """True of `/dev/stdout` and its like, which may lead to a log that the shell is appending to."""
    if path.absolute().parent.resolve() == Path("/dev/fd").resolve():
        return True
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return True
    return False
