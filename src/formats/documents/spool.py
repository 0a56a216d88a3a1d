"""A list on disk, for the documents of a corpus that memory could not hold."""

import os
import pickle
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
_BYTES_IN_MEMORY = 1 << 22


class Spool(Sequence[Item]):
    """Each item is read back as a copy. The file is private and has no name, so even a killed process leaves none.

    >>> list(Spool(iter(["a", ["b", "c"]])))
    ['a', ['b', 'c']]
    """

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._starts = array("q")
        weakref.finalize(self, self._file.close)
        for item in items:
            self.append(item)

    def append(self, item: Item) -> None:
        self._starts.append(self._file.seek(0, os.SEEK_END))
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: Any) -> Any:
        self._file.seek(self._starts[index])
        return pickle.load(self._file)
