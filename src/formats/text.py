"""The one place where bytes become text."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ..errors import InputError

DEFAULT_ENCODING = "utf-8-sig"
MAX_LINE_CHARACTERS = 64_000_000
STANDARD_INPUT = "stdin"
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_NOT_TEXT = {
    (".docx", ".doc", ".odt", ".rtf", ".pages"): "a word processor's document. Save it as plain text, in UTF-8",
    (".xlsx", ".xlsm", ".xls", ".ods", ".numbers"): "a spreadsheet. Save the sheet as CSV, in UTF-8",
    (".pdf", ".epub", ".pptx"): "a laid-out document. Extract its text, and save that in UTF-8",
}


@contextmanager
def explain_read_errors(name: object) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise _wrong_encoding(name, getattr(error, "reason", error)) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name}: the compressed file is cut short or damaged ({error}). Copy it again.") from error
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror or error}). Check the path.") from error


def _wrong_encoding(name: object, cause: object) -> InputError:
    return InputError(
        f"{name}: the file is binary or in another encoding ({cause}). Save it as UTF-8, "
        "or name its encoding, such as utf-16 or cp1256, with --encoding (data.encoding in training; for one side in "
        "align, --src-encoding or --tgt-encoding)."
    )


def require_encoding(encoding: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError as error:
        raise InputError(f"{encoding!r} is no known encoding. Try utf-8, utf-16 or cp1256.") from error


def require_text_format(path: Path) -> None:
    for suffixes, what in _NOT_TEXT.items():
        if path.suffix.lower() in suffixes:
            raise InputError(f"{path}: nearkin does not read {path.suffix} files here. This is {what}.")


def open_text(path: Path, encoding: str = DEFAULT_ENCODING, errors: str = "strict") -> TextIO:
    require_text_format(path)
    require_encoding(encoding)
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding=encoding, errors=errors)


def scan_lines(
    path: Path, encoding: str = DEFAULT_ENCODING, limit: int = MAX_LINE_CHARACTERS
) -> Iterator[str | InputError]:
    """Every line without its ending, blank ones too. Only CR and LF end a line.

    A line that is not text comes as its error, so that a caller may go on. An error of the whole file is raised.
    """
    with explain_read_errors(path), open_text(path, encoding, "surrogateescape") as stream:
        yield from _lines_of(stream, path, encoding, limit)


def scan_standard_input(encoding: str = DEFAULT_ENCODING) -> Iterator[str | InputError]:
    """As `scan_lines`. Each line comes as soon as it has arrived."""
    require_encoding(encoding)
    # With CR as an ending too, Python would hold a line back until it had seen whether LF follows.
    stream = io.TextIOWrapper(sys.stdin.buffer, encoding, "surrogateescape", newline="\n")
    with explain_read_errors(STANDARD_INPUT):
        yield from _lines_of(stream, STANDARD_INPUT, encoding, MAX_LINE_CHARACTERS)


def _lines_of(stream: TextIO, name: object, encoding: str, limit: int) -> Iterator[str | InputError]:
    for number, ended in enumerate(iter(lambda: stream.readline(limit + 1), ""), start=1):
        line = ended.removesuffix("\n")
        if "\0" in line and number == 1:
            raise UnicodeError("line 1 holds a NUL character")
        if len(line) > limit:
            raise InputError(f"{name}, line {number}: longer than the limit of {limit:,} characters. Split it.")
        if "\0" in line:
            yield _wrong_encoding(name, f"line {number} holds a NUL character")
        elif not line.isascii() and _UNDECODED_BYTE.search(line):
            yield _wrong_encoding(name, f"line {number} holds a byte that is not {encoding.removesuffix('-sig')}")
        else:
            # Files that were joined with `cat` keep a byte order mark at each seam.
            yield line.removeprefix("\ufeff")


def read_lines(path: Path, encoding: str = DEFAULT_ENCODING, limit: int = MAX_LINE_CHARACTERS) -> Iterator[str]:
    """As `scan_lines`, but the first bad line is raised."""
    for line in scan_lines(path, encoding, limit):
        if isinstance(line, InputError):
            raise line
        yield line


def is_non_ascii_utf8(path: Path) -> bool:
    """Text in another encoding is next to never valid UTF-8, unless it is ASCII. A pipe is not looked into."""
    if not path.is_file():
        return False
    with explain_read_errors(path), open_text(path, "utf-8", "surrogateescape") as stream:
        beginning = stream.read(1_000_000)
    return not beginning.isascii() and not _UNDECODED_BYTE.search(beginning)


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot drive the terminal."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)
