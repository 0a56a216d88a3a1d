"""The one guard of every command's output files: nothing of the user's is replaced unasked."""

import os
import re
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..storage.atomic import require_place_for_a_file
from ..storage.parts import is_as_written, whole_of
from .outputs import is_open_already
from .paths import format_suffix
from .text import DEFAULT_ENCODING, open_text

_CONFIRMED = re.compile(r'"confirmed"\s*:\s*true|"x-confirmed"', re.IGNORECASE)


def require_free_outputs(
    named: Iterable[Path | None], inputs: Collection[Path], derived: Collection[Path] = ()
) -> None:
    """Call this before any work is done. The user gave the names in `named`, and nearkin made up those in `derived`."""
    outputs = [*filter(None, named), *derived]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError(f"{' and '.join(map(str, outputs))} are the same file. Name two.")
    for path in outputs:
        require_place_for_a_file(path)
        if path.is_file() and (
            _is_standard_input(path) or any(each.exists() and path.samefile(each) for each in inputs)
        ):
            raise InputError(f"{path} is also an input, and would be overwritten. Name another file.")
        if is_open_already(path) or (path.exists() and not path.is_file()):
            continue
        if whole := whole_of(path):
            raise InputError(f"{path} belongs to the model, run or database {whole}. Name another file.")
        if path.exists() and path in derived and not is_as_written(path):
            raise InputError(
                f"{path} would be overwritten, and nearkin did not write it. Move it, or name another output."
            )
        if (confirmed := confirmed_in(path)) and (lost := confirmed.difference(*map(confirmed_in, inputs))):
            raise InputError(
                f"{path} holds confirmed links that would be lost: {len(lost)}. Name another file, or delete that one. "
                "To keep them and align the rest again, give it as the input."
            )


def _is_standard_input(path: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        return os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
    return False


def confirmed_in(path: Path) -> set[frozenset[str]]:
    """The texts of each confirmed link, whichever is the source and however a format spaces them."""
    if not path.is_file() or not _may_hold_confirmed(path):
        return set()
    from .documents.corpus import read_corpus
    from .documents.left_out import quietly

    try:
        with quietly():
            documents = read_corpus(path, None, None, DEFAULT_ENCODING)
    except InputError:  # corrections with a slip in them are still corrections
        return set() if format_suffix(path) == ".xlsx" else {frozenset([str(path)])}
    return {
        frozenset(" ".join(text.split()) for text in each.texts(link)) for each in documents for link in each.confirmed
    }


def _may_hold_confirmed(path: Path) -> bool:
    if format_suffix(path) == ".parquet":
        import pyarrow.parquet

        with suppress(pyarrow.ArrowException, OSError):
            return "confirmed" in pyarrow.parquet.read_schema(path).names
    if format_suffix(path) in (".xlsx", ".html"):  # a page is never saved to, and its script has the word
        return format_suffix(path) == ".xlsx"
    with suppress(InputError, OSError, EOFError), open_text(path, errors="replace") as stream:
        if format_suffix(path) in (".csv", ".tsv", ".txt"):
            return "confirmed" in re.split(r"[\t,;|]", stream.readline().strip().lower().replace('"', ""))[2:]
        return any(map(_CONFIRMED.search, stream))
    return False
