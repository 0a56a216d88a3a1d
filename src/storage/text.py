"""The one place where bytes become text."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ..errors import InputError

DEFAULT_ENCODING = "utf-8-sig"
MAX_LINE_CHARACTERS = 64_000_000


@contextmanager
def explain_read_errors(name: object) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{name}: the file is binary or in another encoding ({getattr(error, 'reason', error)}). Save it as UTF-8, "
            "or name its encoding with --encoding (data.encoding in training), such as utf-16 or cp1256."
        ) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name}: the compressed file is cut short or damaged ({error}). Copy it again.") from error
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror or error}). Check the path.") from error


def open_text(path: Path, encoding: str = DEFAULT_ENCODING) -> TextIO:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        return opener(path, "rt", encoding=encoding)
    except LookupError as error:
        raise InputError(f"{encoding!r} is no known encoding. Try utf-8, utf-16 or cp1256.") from error


def read_lines(path: Path, encoding: str = DEFAULT_ENCODING, limit: int = MAX_LINE_CHARACTERS) -> Iterator[str]:
    """Every line without its ending, blank ones too. Only CR and LF end a line."""
    with explain_read_errors(path), open_text(path, encoding) as stream:
        for number, ended in enumerate(iter(lambda: stream.readline(limit + 1), ""), start=1):
            line = ended.removesuffix("\n")
            if "\0" in line:
                raise UnicodeError(f"line {number} holds a NUL character")
            if len(line) > limit:
                raise InputError(f"{path}, line {number}: longer than the limit of {limit:,} characters. Split it.")
            # Files that were joined with `cat` keep a byte order mark at each seam.
            yield line.removeprefix("\ufeff")
