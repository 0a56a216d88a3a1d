"""The base of every datamodule: batch number n is a function of the seed and n, so a run can resume anywhere."""

import logging
import math
import signal
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from lightning_utilities import apply_to_collection
from pydantic import Field
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from ..arguments import RecordsArguments
from ..bounds import Count, Natural, Seed, Whole, checked
from ..defaults import defaults_of
from ..errors import InputError
from ..formats.python_values import IN_MEMORY, are_rows, rows_as_file
from .leaks import KeepsSplitsApart

log = logging.getLogger(__name__)

_DEFAULTS = defaults_of("data/common") | defaults_of("config")
TEXTS_A_BLOCK = 50_000


class StepDataModule(RecordsArguments, KeepsSplitsApart):
    """A datamodule whose batches depend on the seed and the step alone. A subclass defines `load` and `make_batch`.

    Args:
        batch_size: The rows in a batch, over all devices.
        limit: Use only the first so many training rows.
        num_workers: The processes that make batches.
        encoding: The encoding of text files.
        split_seed: Decides a dev set that is split off. It is apart from `seed`, so that seeds share a dev set.
        seed: Decides the batches, and each step's dropout.

    >>> class Numbers(StepDataModule):
    ...     def load(self):
    ...         self.train_size = 10
    ...     def make_batch(self, rows, mine, chance):
    ...         return rows[mine]
    >>> data = Numbers(batch_size=4)
    >>> data.setup("fit")
    >>> data.batches_per_epoch, data.batch_at(7).tolist() == data.batch_at(7).tolist()
    (2, True)
    """

    bundled_sample: ClassVar[dict[str, Path]] = {}  # the files that are read if none is named, by argument

    @checked("data")
    def __init__(
        self,
        batch_size: Annotated[Whole, Field(ge=2)] = _DEFAULTS["batch_size"],
        limit: Count | None = None,
        num_workers: Natural = _DEFAULTS["num_workers"],
        encoding: str = _DEFAULTS["encoding"],
        split_seed: Natural = _DEFAULTS["split_seed"],
        seed: Seed = _DEFAULTS["seed"],
    ) -> None:
        super().__init__()
        self.batch_size, self.limit, self.num_workers = batch_size, limit, num_workers
        self.encoding, self.split_seed, self.seed = str(encoding), split_seed, seed
        self.train_size = 0
        self.has_test = False
        self.is_sample = False  # whether it trains on the bundled, model-written data
        # The gated run sets these three while it lasts.
        self.shared_folder: Path | None = None  # a folder that all its ranks see
        self.batches_in_debug_epoch = 0  # if set, an epoch is cut to so many batches
        self.overfit_batches = 0  # if set, the run repeats its first so many batches
        self.resumed_step = 0  # that of the checkpoint being loaded, until the trainer has it too
        self._order: tuple[tuple[int, int, int], np.ndarray] | None = None

    def prepare_data(self) -> None:
        """One process reads the data first, so that the others find it in the caches."""
        self.load_once()

    def setup(self, stage: str) -> None:
        self.load_once()
        if stage == "fit":
            self.require_rows_of_its_own()
        self.resumed_step = 0

    def load_once(self) -> None:
        if not self.train_size:
            self.load()

    def load(self) -> None:
        """Read and check the data. Set `train_size` and `fingerprints`, and `has_test` if there is a test set."""
        raise NotImplementedError

    def connect(self, encoder: Any) -> None:
        """Do the preparation that needs the encoder, such as tokenising."""

    def make_batch(self, rows: np.ndarray, mine: slice, chance: np.random.Generator) -> Any:
        """Build this device's part of a batch.

        Args:
            rows: The [batch_size] training rows of all devices.
            mine: This device's slice of them.
            chance: The random generator of this batch, which is the same on every device.
        """
        raise NotImplementedError

    def training_texts(self) -> Iterator[tuple[str | None, Sequence[str]]]:
        """All texts that batches can hold, for a teacher: blocks of some thousands, each with its column's name."""
        raise InputError(f"Distillation needs the training texts. Give {type(self).__name__} a training_texts method.")

    def members(self) -> list["StepDataModule"]:
        """The sets that batches come from: this one, or those of a mixture."""
        return [self]

    def files_of(self, columns: Sequence[str] = (), **named: Any) -> dict[str, Any]:
        """The arguments that name data, with rows in memory as files, and without any `train` the bundled sample."""
        if named["train"] is None and self.bundled_sample:
            self.use_sample(**named)
            return dict(self.bundled_sample)
        for name, rows in named.items():
            if are_rows(rows, f"data.{name}"):
                named[name] = rows_as_file(rows, f"data.{name}", columns, owner=self)
                self.constructor_arguments[name] = IN_MEMORY
        return {name: files for name, files in named.items() if files is not None}

    def use_sample(self, **others: object) -> None:
        """Call this when no training data is named. The sample never mixes with a user's data."""
        if named := [name for name, value in others.items() if value is not None]:
            raise InputError(f"data.{named[0]} is set, but no training data is. Name it with data.train.")
        self.is_sample = True
        log.info("No data is named, so this run uses the bundled, model-written sample. Its figures are no results.")

    @property
    def batches_per_epoch(self) -> int:
        if self.train_size < self.batch_size:
            raise InputError(
                f"data.batch_size is {self.batch_size}, but there are only {self.train_size} training rows"
                f"{self.set_name and f' in {self.set_name}'}. Lower data.batch_size, or give more data."
            )
        return self.train_size // self.batch_size

    def optimiser_steps_per_epoch(self, heed_limit: bool = True) -> int:
        """The optimiser steps in an epoch of the attached trainer, within its `limit_train_batches`.

        Where batches are accumulated, an epoch's last step is filled up from the next pass over the data.
        """
        assert self.trainer is not None
        accumulate, limit = self.trainer.accumulate_grad_batches, self.trainer.limit_train_batches
        batches = math.ceil((self.batches_in_debug_epoch or self.batches_per_epoch) / accumulate) * accumulate
        if heed_limit:
            batches = min(batches, limit) if isinstance(limit, int) else int(batches * limit)
        return max(math.ceil(batches / accumulate), 1)

    def require_shareable(self, ranks: int) -> None:
        if self.batch_size % ranks:
            raise InputError(
                f"data.batch_size is {self.batch_size} over all devices, which {ranks} devices cannot share "
                "equally. Give a multiple of their number."
            )

    def batch_at(self, index: int, rank: int = 0, ranks: int = 1) -> Any:
        """One rank's part of a batch. `index` counts from the start of the run."""
        epoch, position = divmod(index, self.batches_per_epoch)
        if self._order is None or self._order[0] != (self.seed, epoch, self.train_size):
            shuffled = np.random.default_rng([self.seed, 0, epoch]).permutation(self.train_size)
            self._order = (self.seed, epoch, self.train_size), shuffled
        rows = self._order[1][position * self.batch_size : (position + 1) * self.batch_size]
        share = self.batch_size // ranks
        local_rows = slice(rank * share, (rank + 1) * share)
        return self.make_batch(rows.copy(), local_rows, np.random.default_rng([self.seed, 1, index]))

    def train_dataloader(self) -> DataLoader:
        if self.trainer is None:
            raise InputError("The batches follow a trainer's step. Give this to Trainer.fit, or call batch_at(n).")
        self.require_shareable(self.trainer.world_size)
        # Lightning itself applies `limit_train_batches` to this length.
        length = self.optimiser_steps_per_epoch(heed_limit=False) * self.trainer.accumulate_grad_batches
        return DataLoader(
            _Batches(self, length, self.trainer.global_rank, self.trainer.world_size),
            batch_size=None,
            sampler=_RestOfEpoch(self, length, self.trainer),
            num_workers=self.num_workers,
            persistent_workers=self.num_workers > 0,
            pin_memory=self.trainer.strategy.root_device.type == "cuda",
            collate_fn=_unchanged,
            worker_init_fn=_ignore_stop_signals,
        )

    def val_dataloader(self) -> DataLoader:
        # One item: a task scores its whole dev set at once, since its metric is seldom a mean over batches.
        return DataLoader(["dev"], batch_size=None)  # type: ignore[arg-type]

    def test_dataloader(self) -> DataLoader:
        if not self.has_test:
            raise InputError("There is no test set. Name one with data.test.")
        return DataLoader(["test"], batch_size=None)  # type: ignore[arg-type]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"trainer": None}  # loader workers need the data alone


class Pinnable:
    """A base for a batch that is a dataclass, inside which torch's loader would not look for tensors to pin."""

    def pin_memory(self) -> Self:
        return apply_to_collection(self, Tensor, lambda tensor: tensor.pin_memory())


class _Batches(Dataset):
    def __init__(self, data: StepDataModule, length: int, rank: int, ranks: int) -> None:
        self.data, self.length, self.rank, self.ranks = data, length, rank, ranks

    def __len__(self) -> int:  # for `overfit_batches`, under which Lightning puts its own sampler in
        return self.length

    def __getitem__(self, index: int) -> Any:
        if self.data.overfit_batches:
            index %= self.data.overfit_batches
        return self.data.batch_at(index, self.rank, self.ranks)


class _RestOfEpoch(DistributedSampler):
    """The numbers of the batches from the trainer's step to the end of its epoch.

    Every rank draws every number, and makes its own part of that batch. The base class tells Lightning not to divide
    the numbers among the ranks.
    """

    def __init__(self, data: StepDataModule, length: int, trainer: Any) -> None:
        self.data, self.length, self.trainer = data, length, trainer

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[int]:
        step, epoch_steps = max(self.trainer.global_step, self.data.resumed_step), self.data.optimiser_steps_per_epoch()
        end = (step // epoch_steps + 1) * epoch_steps
        first = step % epoch_steps if self.trainer.overfit_batches else step
        accumulate = self.trainer.accumulate_grad_batches
        return iter(range(first * accumulate, (first + end - step) * accumulate))


def _unchanged(batch: Any) -> Any:
    return batch


def _ignore_stop_signals(worker: int) -> None:
    # Ctrl-C reaches the whole process group, and the main process still needs its workers while it saves.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
