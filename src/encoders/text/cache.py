"""A frozen encoder's vectors on disk, so that no text is encoded twice, in this run or a later one."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
import xxhash
from filelock import FileLock
from torch import Tensor

from ...storage.atomic import atomic_file
from ...storage.weights import checksum_of
from .base import SentenceEncoder

log = logging.getLogger(__name__)


class VectorCache:
    """Files of unit vectors, in a folder of `root` that is named by all that decides them.

    It keeps no reference to the encoder, which can be dropped once `add` has been called.
    """

    def __init__(self, root: Path, encoder: SentenceEncoder) -> None:
        self.folder, self.dimension = root / fingerprint(encoder), encoder.dimension
        self._prompts, self._default_prompt = encoder.tokenizer.named_prompts, encoder.tokenizer.default_prompt
        self._row = np.dtype([("key", np.uint64), ("vector", np.float16, (self.dimension,))])
        # Each file with its keys. A mapped file stays open, so each is mapped only while it is read.
        self._files: list[tuple[Path, np.ndarray]] = []
        self._index()

    def add(self, encoder: SentenceEncoder, blocks: Iterable[tuple[str | None, Sequence[str]]]) -> int:
        """Encode the texts that are missing, and count them. A block is a prompt's name and some texts."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            self._files = [
                (file, keys) for file in sorted(self.folder.glob("*.npy")) if (keys := _keys_in(file)) is not None
            ]
            self._index()
            added: set[int] = set()
            for name, texts in blocks:
                keys = self._keys_of(texts, name)
                unknown = np.flatnonzero(self._places(keys) < 0).tolist()
                new = {key: texts[row] for row in unknown if (key := int(keys[row])) not in added}
                if new:
                    self._write(list(new), encoder.encode(list(new.values()), name))
                    added.update(new)
            self._index()
        return len(added)

    def vectors(self, texts: Sequence[str], name: str | None = None) -> Tensor:
        """fp32 [texts, dimension] on the CPU. Raises KeyError for a text that was not added."""
        places = self._places(self._keys_of(texts, name))
        if (places < 0).any():
            raise KeyError(texts[int(places.argmin())])
        files = self._starts.searchsorted(places, side="right") - 1
        found = np.empty((len(texts), self.dimension), np.float32)
        for file in np.unique(files):
            stored = np.load(self._files[file][0], mmap_mode="r")
            found[files == file] = stored["vector"][places[files == file] - self._starts[file]]
        return torch.from_numpy(found)

    def _keys_of(self, texts: Sequence[str], name: str | None) -> np.ndarray:
        prompt = self._prompts.get(name or "", self._default_prompt)
        return np.array([xxhash.xxh3_64_intdigest(f"{prompt}\0{text}".encode()) for text in texts], dtype=np.uint64)

    def _places(self, keys: np.ndarray) -> np.ndarray:
        """Each key's row in the files laid end to end, or -1."""
        if not len(self._keys):
            return np.full(len(keys), -1)
        nearest = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[nearest] == keys, self._order[nearest], -1)

    def _index(self) -> None:
        keys = np.concatenate([np.empty(0, np.uint64), *(keys for _, keys in self._files)])
        self._order = keys.argsort(kind="stable")
        self._keys, self._starts = keys[self._order], np.cumsum([0, *(len(keys) for _, keys in self._files)])

    def _write(self, keys: list[int], vectors: Tensor) -> None:
        rows = np.empty(len(keys), self._row)
        rows["key"], rows["vector"] = np.array(keys, np.uint64), torch.nn.functional.normalize(vectors, dim=1).numpy()
        file = self.folder / f"{_checksum(rows)}.npy"
        with atomic_file(file) as partial, partial.open("wb") as stream:
            np.save(stream, rows, allow_pickle=False)
        self._files.append((file, rows["key"].copy()))


def _keys_in(file: Path) -> np.ndarray | None:
    """A file is named by its checksum. One that is damaged is passed over, so its texts are encoded again."""
    try:
        rows = np.load(file, mmap_mode="r")
        if _checksum(rows) == file.stem:
            return np.array(rows["key"])
    except (ValueError, EOFError):
        pass
    log.warning("%s is damaged, so its vectors are computed again.", file)
    return None


def _checksum(rows: np.ndarray) -> str:
    return xxhash.xxh3_128_hexdigest(rows.view(np.uint8).data)


def fingerprint(encoder: SentenceEncoder) -> str:
    """Of the weights themselves, since a folder or a Hub name may hold other ones tomorrow."""
    settings = f"{encoder.tokenizer.fingerprint()} {encoder.model} {encoder.dimension}"
    return checksum_of(encoder.state_dict().values(), settings)
