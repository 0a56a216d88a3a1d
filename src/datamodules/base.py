"""The base of every datamodule: batch number n is a function of the seed and n, so a run can resume anywhere."""

import logging
import math
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from filelock import FileLock
from lightning import LightningDataModule
from pydantic import Field
from torch.utils.data import DataLoader

from ..arguments import RecordsArguments
from ..bounds import Count, Whole, checked
from ..defaults import defaults_of
from ..errors import InputError
from ..storage.atomic import atomic_file
from .loader import loader_of_batches

log = logging.getLogger(__name__)

_DEFAULTS = defaults_of("data/common")
TEXTS_A_BLOCK = 50_000


class StepDataModule(RecordsArguments, LightningDataModule):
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
    split_rules = 2  # under 1, which older runs go on with, only Jisr kept its dev and test rows out of training

    @checked("data")
    def __init__(
        self,
        batch_size: Annotated[Whole, Field(ge=2)] = _DEFAULTS["batch_size"],
        limit: Count | None = None,
        num_workers: Annotated[Whole, Field(ge=0)] = _DEFAULTS["num_workers"],
        encoding: str = _DEFAULTS["encoding"],
        split_seed: Annotated[Whole, Field(ge=0)] = _DEFAULTS["split_seed"],
        seed: int = defaults_of("config")["seed"],
    ) -> None:
        super().__init__()
        self.batch_size, self.limit, self.num_workers = batch_size, limit, num_workers
        self.encoding, self.split_seed, self.seed = str(encoding), split_seed, seed
        self.train_size = 0
        self.has_test = False
        self.fingerprints: dict[str, str] = {}
        self.counts: dict[str, int] = {}
        self.is_sample = False  # whether it trains on the bundled, model-written data
        self.set_name = ""  # its name among several sets
        # The gated run sets these three while it lasts.
        self.shared_folder: Path | None = None  # a folder that all its ranks see
        self.batches_in_debug_epoch = 0  # if set, an epoch is cut to so many batches
        self.overfit_batches = 0  # if set, the run repeats its first so many batches
        self.resumed_step = 0  # that of the checkpoint being loaded, until the trainer has it too
        self._why_not_to_train = ""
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

    def training_keys(self) -> np.ndarray | None:
        """[rows, any] numbers, of which a training row shares one with each dev or test row that it gives away."""
        return None

    def scored_keys(self) -> Mapping[str, np.ndarray]:
        """All such numbers of `dev`, and of `test`."""
        return {}

    def leave_out(self, leaks: np.ndarray) -> int:
        """Drop what `leaks` marks among the rows of `training_keys`. Returns how many training rows that makes."""
        raise NotImplementedError

    def leaks_into(self, keys: Sequence[np.ndarray]) -> np.ndarray:
        """For each row of `training_keys`, whether it has one of `keys`."""
        own = self.training_keys()
        if own is None:
            return np.zeros(0, dtype=bool)
        scored = np.concatenate([np.empty(0, np.int64), *(each.ravel() for each in keys)])
        return np.asarray(np.isin(own, scored).any(1))

    def keep_apart(self, others: Sequence["StepDataModule"] = ()) -> None:
        """The one check against leaks: no training row may give away a row that these sets, or this one, score."""
        scored = [data.scored_keys() for data in others or [self]]
        if not others and len(scored[0].get("test", ())) and np.isin(scored[0]["test"], scored[0].get("dev", ())).all():
            log.warning("Every test row is in dev too. Dev selects the model, so the test figures flatter it.")
        leaks = self.leaks_into([keys for of_a_set in scored for keys in of_a_set.values()])
        if self.split_rules < 2 or not leaks.any():
            return
        if leaks.all():  # which matters only to training, since a model may well be scored on its training data
            self._why_not_to_train = (
                "Every training row also occurs in dev or test, or shares a text with a row there, so none is left "
                "to train on. Give separate data, or leave out data.dev to have it split off."
            )
            return
        where = "another set's dev or test" if others else "dev or test"
        self.count(f"training rows removed because they occur in {where}", self.leave_out(leaks))

    def require_rows_of_its_own(self) -> None:
        """Refuse to train on nothing but scored rows. Of a datamodule that gives no keys, only fingerprints tell."""
        if self.split_rules < 2:
            return
        if self._why_not_to_train:
            raise InputError(self._why_not_to_train)
        train = self.fingerprints.get("train")
        if same := [split for split in ("dev", "test") if train and self.fingerprints.get(split) == train]:
            raise InputError(f"data.{same[0]} holds the same data as data.train. Give rows that are not trained on.")

    def members(self) -> list["StepDataModule"]:
        """The sets that batches come from: this one, or those of a mixture."""
        return [self]

    def count(self, what: str, number: int) -> None:
        """Tell the user, and `result.json`, how many there are of something."""
        if number:
            what += f" ({self.set_name})" if self.set_name else ""
            self.counts[what] = int(number)
            log.info("%s: %s", what[:1].upper() + what[1:], f"{number:,}")

    def computed_once(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """The first rank to ask computes it. The other ranks, and the run when it resumes, read its result."""
        if self.shared_folder is None:
            return compute()
        self.shared_folder.mkdir(exist_ok=True)
        file = (
            self.shared_folder / f"{self.set_name}{name}.npz"
        )  # a zip, and so checked against its CRC when it is read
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
        return loader_of_batches(self, self.trainer)

    def val_dataloader(self) -> DataLoader:
        # One item: a task scores its whole dev set at once, since its metric is seldom a mean over batches.
        return DataLoader(["dev"], batch_size=None)  # type: ignore[arg-type]

    def test_dataloader(self) -> DataLoader:
        if not self.has_test:
            raise InputError("There is no test set. Name one with data.test.")
        return DataLoader(["test"], batch_size=None)  # type: ignore[arg-type]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"trainer": None}  # loader workers need the data alone
