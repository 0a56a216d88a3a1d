"""The documents of an input, listed before any is read, and dealt out to shards."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

from ..errors import InputError
from ..formats.documents.document import Document
from ..formats.documents.inputs import RowInputs, TextInputs, TextPair, no_pair_in
from ..formats.documents.left_out import quietly
from ..formats.paths import digest_of, fingerprint, format_suffix
from ..formats.text import explain_read_errors
from .naming import names_of_files, names_of_ids

if TYPE_CHECKING:
    from ..encoders.text import SentenceEncoder

log = logging.getLogger(__name__)

Value = TypeVar("Value")


class Entry(NamedTuple):
    name: str  # of its file in an output folder
    size: int  # in proportion to its work
    read: Callable[[], Document]
    digest: Callable[[], str]  # of all that `read` depends on


class NoCounterpart(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} has no counterpart and is left out.")


class Shard(NamedTuple):
    number: int = 1
    of: int = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise InputError(f"--shard is {text!r}. Write it as 3/16, for the third of 16. Shards count from 1.")
        return cls(int(found[1]), int(found[2]))

    def share(self, items: Sequence[Value]) -> Sequence[Value]:
        return items[self.number - 1 :: self.of]


class Pairing(NamedTuple):
    """Of the files whose names match none, by their places in `TextInputs.unpaired`. It can be stored as JSON."""

    pairs: Sequence[Sequence[int]] = ()
    unreadable: Sequence[tuple[int, int, str]] = ()  # the side, the place and the error


def row_entries(inputs: RowInputs) -> list[Entry]:
    def read(place: int) -> Document:
        if isinstance(found := inputs.documents[place], InputError):
            raise found
        return found

    described = [
        (each.id, len(each.source) + len(each.target)) if isinstance(each, Document) else (f"row {place + 1}", 0)
        for place, each in enumerate(inputs.documents)
    ]
    names = names_of_ids(name for name, _ in described)
    return [
        Entry(name, size, partial(read, place), partial(lambda place: digest_of(read(place)), place))
        for place, (name, (_, size)) in enumerate(zip(names, described, strict=True))
    ]


def text_entries(inputs: TextInputs, pairing: Pairing) -> tuple[list[Entry], list[InputError]]:
    """One for each source, in the order of their names, and what is wrong with each target that is left over."""
    sources, targets = inputs.unpaired
    pairs = {pair.source: pair for pair in inputs.pairs}
    pairs |= {sources[i]: TextPair(sources[i].name, sources[i], targets[j]) for i, j in pairing.pairs}
    left: dict[Path, InputError] = {path: NoCounterpart(path) for path in (*sources, *targets)}
    left |= {inputs.unpaired[side][place]: InputError(error) for side, place, error in pairing.unreadable}
    for i, j in pairing.pairs:
        log.info("%s and %s are paired by their content.", sources[i], targets[j])
        del left[sources[i]], left[targets[j]]
    if not pairs and not pairing.unreadable:
        for error in left.values():
            log.warning("%s", error)
        raise no_pair_in(inputs.place, inputs.languages)

    def pair_of(source: Path) -> TextPair:
        if source in left:
            raise left[source]
        return pairs[source]

    def read(source: Path) -> Document:
        pair = pair_of(source)
        with _any_fault_named(f"{pair.source} or {pair.target}"):
            return inputs.read(pair)

    def digest(source: Path) -> str:
        name, *files = pair_of(source)
        return digest_of(name, _digest_of_files(inputs, files))

    names = names_of_files(every := inputs.sources, inputs.place if inputs.place.is_dir() else inputs.place.parent)
    entries = [
        Entry(name, source.stat().st_size + 1, partial(read, source), partial(digest, source))
        for name, source in sorted(zip(names, every, strict=True))
    ]
    return entries, [left[path] for path in targets if path in left]


def pair_the_rest(inputs: TextInputs, encoder: "SentenceEncoder") -> Pairing:
    from .document_pairing import pair_by_content

    unreadable = []

    def sentences(side: int) -> Iterator[list[str]]:
        for place, path in enumerate(inputs.unpaired[side]):
            try:
                with quietly(), _any_fault_named(path):  # it is read again if it is paired
                    found = inputs.encodings.read(path, side).sentences(inputs.languages[side])
            except InputError as error:
                found = []
                unreadable.append((side, place, str(error)))
            yield found

    return Pairing(pair_by_content(encoder, sentences(0), sentences(1), inputs.languages), unreadable)


def digest_of_the_rest(inputs: TextInputs) -> str:
    """Of all that `pair_the_rest` reads."""
    digests = []
    for path in (*inputs.unpaired[0], *inputs.unpaired[1]):
        try:
            digests.append((path.name, _digest_of_files(inputs, [path])))
        except InputError as error:
            digests.append((path.name, str(error)))
    return digest_of(len(inputs.unpaired[0]), digests)


def _digest_of_files(inputs: TextInputs, files: Sequence[Path]) -> str:
    with explain_read_errors(" or ".join(map(str, files))):
        return digest_of(
            fingerprint(files), [*map(format_suffix, files)], inputs.languages, inputs.encodings, inputs.split
        )


@contextmanager
def _any_fault_named(files: object) -> Iterator[None]:
    """Among thousands of files, one will break a format's library in a way that its reader does not foresee."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{files} could not be read ({error!r}). Check that it opens, and save it again.") from error
