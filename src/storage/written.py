"""Which files nearkin wrote under names of its own making, so that it may replace those, and no others."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .atomic import write_text
from .manifest import sha256_of


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nearkin")


def _record_of(path: Path) -> Path:
    return cache_folder() / "written" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()


def note_as_written(paths: Iterable[Path]) -> None:
    with suppress(OSError):  # without the record, the file is only refused the next time
        for path in filter(Path.is_file, paths):
            write_text(_record_of(path), sha256_of(path))


def is_as_written(path: Path) -> bool:
    """False too if it was changed since."""
    return _record_of(path).is_file() and _record_of(path).read_text() == sha256_of(path)
