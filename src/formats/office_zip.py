"""The checks on a zip of XML files, such as DOCX, EPUB or XLSX, that come before any library opens it."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError
from .text import explain_read_errors

MAX_MEMBERS = 20_000
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_RATIO = 200  # for members above 10 MB
_ENCRYPTED_OFFICE_FILE = b"\xd0\xcf\x11\xe0"


@contextmanager
def checked_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """What a library raises inside the block is reported as damage to the file."""
    with explain_read_errors(path), path.open("rb") as stream:
        if stream.read(4) == _ENCRYPTED_OFFICE_FILE:
            raise InputError(f"{path} has a password, or an older format. Save it again as plain {path.suffix}.")
    try:
        with zipfile.ZipFile(path) as archive:
            _require_within_limits(path, archive.infolist())
            yield archive
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, OSError, ValueError, LookupError, SyntaxError, RuntimeError) as error:
        raise damaged(path, error) from error


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is no whole {path.suffix} file ({str(cause)[:200]}). Save or copy it again.")


def _require_within_limits(path: Path, members: list[zipfile.ZipInfo]) -> None:
    swollen = any(each.file_size > max(MAX_RATIO * each.compress_size, 10_000_000) for each in members)
    if swollen or len(members) > MAX_MEMBERS or sum(each.file_size for each in members) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path} is past the limit for an archive: {MAX_MEMBERS:,} files, {MAX_UNPACKED_BYTES // 10**9} GB "
            f"unpacked, and {MAX_RATIO} times its packed size. Save it in parts."
        )
