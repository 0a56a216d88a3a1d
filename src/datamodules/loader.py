"""The training loader, whose epochs are stretches of one numbered stream of batches."""

import signal
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from lightning import Trainer
from lightning_utilities import apply_to_collection
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, DistributedSampler

if TYPE_CHECKING:
    from .base import StepDataModule


class Pinnable:
    """A base for a batch that is a dataclass, inside which torch's loader would not look for tensors to pin."""

    def pin_memory(self) -> Self:
        return apply_to_collection(self, Tensor, lambda tensor: tensor.pin_memory())


def loader_of_batches(data: "StepDataModule", trainer: Trainer) -> DataLoader:
    # Lightning itself applies `limit_train_batches` to this length.
    length = data.optimiser_steps_per_epoch(heed_limit=False) * trainer.accumulate_grad_batches
    return DataLoader(
        _Batches(data, length, trainer.global_rank, trainer.world_size),
        batch_size=None,
        sampler=_RestOfEpoch(data, length, trainer),
        num_workers=data.num_workers,
        persistent_workers=data.num_workers > 0,
        pin_memory=trainer.strategy.root_device.type == "cuda",
        collate_fn=_unchanged,
        worker_init_fn=_ignore_stop_signals,
    )


class _Batches(Dataset):
    def __init__(self, data: "StepDataModule", length: int, rank: int, ranks: int) -> None:
        self.data, self.length, self.rank, self.ranks = data, length, rank, ranks

    def __len__(self) -> int:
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

    def __init__(self, data: "StepDataModule", length: int, trainer: Any) -> None:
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
