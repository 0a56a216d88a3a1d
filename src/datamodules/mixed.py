"""Several data sets in one run."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..bounds import Positive, require
from ..errors import InputError
from .base import StepDataModule


class MixedBatch(NamedTuple):
    set_name: str
    batch: Any


class MixedDataModule(StepDataModule):
    """Each batch comes from one of the sets. Each set gets its own dev figures, and their mean selects the model.

    An epoch has as many batches as the sets have together. The other arguments are those of `StepDataModule`.

    Args:
        sets: Datamodules by name. Each keeps its own batch size.
        weights: The sets' shares of the batches, by name. A set without one has 1. None follows the sets' sizes.

    >>> from nearkin.datamodules import ParallelDataModule
    >>> data = MixedDataModule({name: ParallelDataModule() for name in ("news", "law")}, weights={"news": 2})
    >>> data.setup("fit")
    >>> data.batches_of_each
    {'law': 6, 'news': 12}
    """

    def __init__(
        self, sets: Mapping[str, StepDataModule], weights: Mapping[str, float] | None = None, **common: Any
    ) -> None:
        super().__init__(**common)
        if (
            not isinstance(sets, Mapping)
            or not sets
            or not all(isinstance(each, StepDataModule) for each in sets.values())
        ):
            raise InputError("MixedDataModule takes datamodules by name, as in {'news': ParallelDataModule(...)}.")
        for name, weight in (weights or {}).items():
            if name not in sets:
                raise InputError(f"There is a weight for {name}, but the sets are {', '.join(sets)}. Check its name.")
            require(f"data_sets.{name}.weight", weight, Positive)
        if wrong := [name for name in sets if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name)]:
            raise InputError(f"A data set is named {wrong[0]!r}. Give a word of letters, digits, - and _.")
        # In order of name, so that the order in which a command lists them changes no batch.
        self.sets, self.weights = dict(sorted(sets.items())), weights
        for name, data in self.sets.items():
            data.set_name, data.counts = name, self.counts
        self._turns: tuple[tuple[int, int], list[tuple[str, int]]] | None = None

    def load(self) -> None:
        for data in self.sets.values():
            data.load_once()
        for name, data in self.sets.items():
            if others := [other for other in self.sets.values() if other is not data]:
                data.keep_apart(others)
            self.fingerprints |= {f"{name}/{part}": digest for part, digest in data.fingerprints.items()}
        self.train_size = sum(data.train_size for data in self.sets.values())
        self.has_test = any(data.has_test for data in self.sets.values())

    def setup(self, stage: str) -> None:
        super().setup(stage)
        for data in self.members():
            data.setup(stage)

    def members(self) -> list[StepDataModule]:
        for data in self.sets.values():  # Lightning and the run know only the mixture
            data.trainer, data.shared_folder, data.seed = self.trainer, self.shared_folder, self.seed
        return list(self.sets.values())

    @property
    def batches_of_each(self) -> dict[str, int]:
        """How many batches of an epoch each set gives."""
        sizes = {name: data.batches_per_epoch for name, data in self.sets.items()}
        if not self.weights:
            return sizes
        weights = {name: self.weights.get(name, 1) for name in sizes}
        batches_a_weight = sum(sizes.values()) / sum(weights.values())
        return {name: max(round(weight * batches_a_weight), 1) for name, weight in weights.items()}

    @property
    def batches_per_epoch(self) -> int:
        return sum(self.batches_of_each.values())

    def require_shareable(self, ranks: int) -> None:
        for data in self.sets.values():
            data.require_shareable(ranks)

    def batch_at(self, index: int, rank: int = 0, ranks: int = 1) -> MixedBatch:
        epoch, position = divmod(index, self.batches_per_epoch)
        if self._turns is None or self._turns[0] != (self.seed, epoch):
            self._turns = (self.seed, epoch), self._turns_of(epoch)
        name, own_index = self._turns[1][position]
        self.sets[name].seed = self.seed
        return MixedBatch(name, self.sets[name].batch_at(own_index, rank, ranks))

    def on_after_batch_transfer(self, batch: Any, dataloader_idx: int) -> Any:
        """The task gets one set's batch, with that set as its `data`."""
        if not isinstance(batch, MixedBatch):
            return batch
        self.trainer.lightning_module.data = self.sets[batch.set_name]  # type: ignore[union-attr]
        return batch.batch

    def _turns_of(self, epoch: int) -> list[tuple[str, int]]:
        """For each batch of the epoch, its set and its number there. A set goes on from where the last epoch ended."""
        rng, turns = np.random.default_rng([self.seed, 2, epoch]), []
        for name, count in self.batches_of_each.items():
            times = (np.arange(count) + rng.random(count)) / count  # spread evenly, so that a short run sees each set
            turns += [(time, name, epoch * count + number) for number, time in enumerate(times)]
        return [(name, number) for _, name, number in sorted(turns)]
