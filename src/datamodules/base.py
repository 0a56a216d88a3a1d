"""The base of every datamodule: batch number n is a function of the seed and n, so a run can resume anywhere."""

import logging
import signal
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset

from ..errors import InputError, require_number
from ..formats.text import DEFAULT_ENCODING
from ..storage.atomic import atomic_file

log = logging.getLogger(__name__)


class StepDataModule(LightningDataModule):
    """A subclass defines `load` and `make_batch`.

    Args:
        batch_size: Rows in a batch, over all devices.
        limit: Use only the first so many training rows.
        seed: Decides the batches.
        split_seed: Decides a dev set that is split off. It is apart from `seed`, so that seeds share a dev set.
    """

    def __init__(
        self,
        batch_size: int,
        limit: int | None = None,
        num_workers: int = 0,
        encoding: str = DEFAULT_ENCODING,
        split_seed: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        require_number("data.batch_size", batch_size, 2, whole=True)
        require_number("data.num_workers", num_workers, 0, whole=True)
        require_number("data.split_seed", split_seed, 0, whole=True)
        if limit is not None:
            require_number("data.limit", limit, 1, whole=True)
        self.batch_size, self.limit, self.num_workers = batch_size, limit, num_workers
        self.encoding, self.split_seed, self.seed = str(encoding), split_seed, seed
        self.train_size = 0
        self.has_test = False
        self.fingerprints: dict[str, str] = {}
        self.counts: dict[str, int] = {}
        self.shared_folder: Path | None = None  # the run's, which all its ranks see
        self.overfit_batches = 0  # if set, the run repeats its first so many batches
        self._order: tuple[int, np.ndarray] | None = None

    def load(self) -> None:
        """Read and check the data. Set `train_size` and `fingerprints`, and `has_test` if there is a test set."""
        raise NotImplementedError

    def connect(self, encoder: Any) -> None:
        """Do the preparation that needs the encoder, such as tokenising."""

    def make_batch(self, rows: np.ndarray, mine: slice, chance: np.random.Generator) -> Any:
        """This device's part, `rows[mine]`, of a batch. Every device gets the same `rows` and `chance`."""
        raise NotImplementedError

    def count(self, what: str, number: int) -> None:
        """Tell the user, and `result.json`, how many there are of something."""
        if number:
            self.counts[what] = int(number)
            log.info("%s: %s", what[:1].upper() + what[1:], f"{number:,}")

    def computed_once(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """The first rank to ask computes it. The other ranks, and the run when it resumes, read its result."""
        if self.shared_folder is None:
            return compute()
        self.shared_folder.mkdir(exist_ok=True)
        file = self.shared_folder / f"{name}.npz"  # a zip, and so checked against its CRC when it is read
        with FileLock(file.with_suffix(".lock")):
            with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(file) as stored:
                return stored[name]
            result = compute()
            with atomic_file(file) as partial, partial.open("wb") as stream:
                np.savez(stream, allow_pickle=False, **{name: result})
            return result

    def use_sample(self, **others: object) -> None:
        """Call this when no training data is named. The sample never mixes with a user's data."""
        if named := [name for name, value in others.items() if value is not None]:
            raise InputError(f"data.{named[0]} is set, but no training data is. Name it with data.train.")
        log.info("No data is named, so this run uses the bundled, model-written sample. Its figures are no results.")

    @property
    def batches_per_epoch(self) -> int:
        if self.train_size < self.batch_size:
            raise InputError(
                f"data.batch_size is {self.batch_size}, but there are only {self.train_size} training rows. "
                "Lower data.batch_size, or give more data."
            )
        return self.train_size // self.batch_size

    def batch_at(self, index: int, rank: int = 0, ranks: int = 1) -> Any:
        epoch, position = divmod(index, self.batches_per_epoch)
        if self._order is None or self._order[0] != epoch:
            self._order = epoch, np.random.default_rng([self.seed, 0, epoch]).permutation(self.train_size)
        rows = self._order[1][position * self.batch_size : (position + 1) * self.batch_size]
        share = self.batch_size // ranks
        mine = slice(rank * share, (rank + 1) * share)
        return self.make_batch(rows.copy(), mine, np.random.default_rng([self.seed, 1, index]))

    def train_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        return DataLoader(
            _Batches(self, self.trainer.global_rank, self.trainer.world_size),
            batch_size=None,
            sampler=_RemainingBatches(self.trainer),
            num_workers=self.num_workers,
            collate_fn=_unchanged,
            worker_init_fn=_ignore_stop_signals,
        )

    def val_dataloader(self) -> DataLoader:
        # One item: a task scores its whole dev set at once, since its metric is seldom a mean over batches.
        return DataLoader(["dev"], batch_size=None)  # type: ignore[arg-type]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"trainer": None}  # loader workers need the data alone


class _Batches(Dataset):
    def __init__(self, data: StepDataModule, rank: int, ranks: int) -> None:
        self.data, self.rank, self.ranks = data, rank, ranks

    def __getitem__(self, index: int) -> Any:
        if self.data.overfit_batches:
            index %= self.data.overfit_batches
        return self.data.batch_at(index, self.rank, self.ranks)


class _RemainingBatches:
    """The whole run is one Lightning epoch, which goes on from the trainer's step."""

    def __init__(self, trainer: Any) -> None:
        self.trainer = trainer

    def __len__(self) -> int:
        return self.trainer.max_steps * self.trainer.accumulate_grad_batches

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.trainer.global_step * self.trainer.accumulate_grad_batches, len(self)))


def _unchanged(batch: Any) -> Any:
    return batch


def _ignore_stop_signals(worker: int) -> None:
    # Ctrl-C reaches the whole process group, and the main process still needs its workers while it saves.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
