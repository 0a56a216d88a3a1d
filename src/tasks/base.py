"""The base of every task: what Lightning needs to train a model, and what a run needs to judge and ship it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
from lightning import Callback
from torch import Tensor

from ..datamodules.base import StepDataModule
from ..datamodules.mixed import MixedBatch, MixedDataModule
from ..errors import InputError
from ..losses.contract import LossInput, apply_loss, named_losses
from ..losses.matryoshka import Matryoshka
from ..reports.page import Section
from ..storage.run_folder import RunFolder
from .checkpointing import Checkpointed, place_in_epoch
from .evaluation import Evaluation
from .optimisation import MakeOptimizer, Optimised
from .scoring import Scored
from .steps import StepKeeper
from .teacher import Teacher


class Task(Scored, Checkpointed, Optimised):
    """A LightningModule that can be gated. A subclass names its `metric`, and defines `training_step` and `evaluate`.

    Args:
        encoder: The module to train. See `nearkin.encoders.Encoder`.
        loss: What `compute_loss` applies.
        lr, weight_decay, betas: For the optimiser, as far as it takes them.
        warmup: Steps, or below 1 a share of the run.
        schedule: `cosine`, `linear` or `constant`.
        lr_floor: The schedule never falls below this share of `lr`.
        optimizer: An optimiser's class, or a `functools.partial` of one. None stands for AdamW.
        teacher: A `Teacher` to distil from.

    >>> class Agreement(Task):
    ...     metric = "cosine"
    ...     def evaluate(self, split):
    ...         return Evaluation({"cosine": torch.cosine_similarity(*self.encoder(torch.ones(2, 3)), dim=0)})
    >>> round(Agreement(encoder=torch.nn.Linear(3, 4)).score("dev").figures["cosine"], 3)
    1.0
    """

    keeps_unused_tags: ClassVar[bool] = False  # whether the export keeps the tags that this run had no use for
    trains_on_texts: ClassVar[bool] = True  # False refuses Matryoshka sizes, a teacher and several data sets
    teacher_may_read_one_side: ClassVar[bool] = False  # whether the task heeds `distil.language`
    trainer_defaults: ClassVar[dict[str, Any]] = {}  # such as max_epochs, for `nearkin.fit`
    usage: str = ""  # for the model card and the closing message; {model} stands for the folder

    def __init__(
        self,
        encoder: Any,
        loss: Any = None,
        lr: float = 1e-4,
        warmup: float = 0.1,
        weight_decay: float = 0.01,
        schedule: str = "cosine",
        lr_floor: float = 0.0,
        betas: Sequence[float] = (0.9, 0.999),
        optimizer: MakeOptimizer | None = None,
        teacher: Teacher | None = None,
    ) -> None:
        super().__init__()
        self.set_schedule(lr, warmup, weight_decay, schedule, lr_floor, betas)  # type: ignore[arg-type]
        self.use_optimizer(optimizer)
        self.encoder, self.loss = encoder, loss
        self.data: Any = None
        self.latest: Evaluation | None = None
        self.will_train = True  # False while the task is prepared only to be scored
        self.fit_follows = False  # True in a gated run, which scores the warm start before it fits
        self.distilled_teacher = teacher
        self.checkpoint_notes: dict[str, Any] = {}
        self.strict_loading = False  # checkpoints leave out the frozen weights
        self._world_size = 1

    # What a subclass defines or overrides, besides the methods of `Scored`

    def configure_data(self, data: StepDataModule) -> None:
        """Check the loaded data, and tell it what to put in a batch. The run's length is worked out after this."""

    def prepare(self, data: StepDataModule) -> None:
        """Called with the data loaded and the task on its device: in a gated run, once for each data set."""
        self.data = data
        if self.will_train:
            data.connect(self.encoder)

    def export(self, folder: Path) -> None:
        self.encoder.save(folder)

    def load_exported(self, folder: Path) -> None:
        """Replace the model with the one in `folder`, so that the run can check it."""
        self.encoder = type(self.encoder).load(folder)

    def report(self, run: RunFolder) -> list[Section]:
        """The task's own sections of `report.html`."""
        return []

    # What a subclass calls

    def gather(self, rows: Tensor) -> Tensor:
        """The rows of all devices in batch order, with gradients. Compute the loss from these."""
        if self._world_size == 1:
            return rows
        gathered = self.all_gather(rows, sync_grads=rows.requires_grad)
        assert isinstance(gathered, Tensor)
        return gathered.flatten(0, 1)

    def compute_loss(self, inputs: LossInput) -> Tensor:
        """The task's loss on `Pairs`, `Triplets` or labels, whichever of those the loss itself takes."""
        parts = {name: apply_loss(loss, inputs) for name, loss in named_losses(self.loss).items()}
        if len(parts) == 1:
            return self.with_teachers_share(next(iter(parts.values())))
        self.log_dict({f"loss/{name}": part.detach() for name, part in parts.items()})
        return self.with_teachers_share(torch.stack(list(parts.values())).sum())

    def with_teachers_share(self, loss: Tensor) -> Tensor:
        return loss if self.distilled_teacher is None else self.distilled_teacher.blend(loss, self.log)

    @property
    def whole_data(self) -> Any:
        """The trainer's datamodule: `data`, or the mixture that it is one of."""
        return self.data_mixture or self.data

    def _require_part(self, group: str, part: object, kind: type) -> None:
        """Refuse a config choice that belongs to another task."""
        if not isinstance(part, kind) and type(part).__module__.partition(".")[0] in ("nearkin", "functools"):
            raise InputError(f"This {group}= choice does not suit {type(self).__name__}. Leave it out.")

    # Lightning's hooks

    def configure_callbacks(self) -> list[Callback]:
        has_one = any(isinstance(each, StepKeeper) for each in self.trainer.callbacks)  # type: ignore[attr-defined]
        return [] if has_one else [StepKeeper()]

    def setup(self, stage: str) -> None:
        self.prepare_for(stage)

    def prepare_for(self, stage: str) -> None:
        """Call `prepare` with the trainer's datamodule, unless that has been done."""
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        if not isinstance(data, StepDataModule):
            raise InputError(f"{type(self).__name__} needs a nearkin datamodule, as in fit(task, datamodule=data).")
        self._world_size, will_train = self.trainer.world_size, stage == "fit" or self.fit_follows
        if data is not self.whole_data or (will_train and not self.will_train):
            self.will_train = will_train
            self.configure_each_set(data)
            # The strategy would do this only after `setup`, but preparing may encode the whole training set.
            self.trainer.strategy.model_to_device()
            self.data_mixture = data if isinstance(data, MixedDataModule) else None
            for member in data.members():
                self.prepare(member)
            if will_train and self.distilled_teacher is not None:
                self.distilled_teacher.prepare(data.members(), self.device)

    def configure_each_set(self, data: StepDataModule) -> None:
        """Refuse what this task cannot train with, and call `configure_data`."""
        asked = {
            "data_sets": isinstance(data, MixedDataModule),
            "matryoshka.sizes": isinstance(self.loss, Matryoshka),
            "distil.teacher": self.distilled_teacher is not None,
        }
        if not self.trains_on_texts and any(asked.values()):
            setting = next(name for name, is_asked in asked.items() if is_asked)
            raise InputError(f"{setting} is for tasks that train a text encoder, as {type(self).__name__} does not.")
        if self.distilled_teacher and self.distilled_teacher.language and not self.teacher_may_read_one_side:
            raise InputError(f"distil.language is for translation pairs, which {type(self).__name__} has not.")
        for member in data.members():
            self.configure_data(member)

    def on_after_batch_transfer(self, batch: Any, dataloader_idx: int) -> Any:
        if not isinstance(batch, MixedBatch) or self.data_mixture is None:
            return batch
        self.data = self.data_mixture.sets[batch.set_name]
        return batch.batch

    def validation_step(self, split: str, index: int) -> None:
        self.latest = self._score_and_log(split)

    def test_step(self, split: str, index: int) -> None:
        self._score_and_log(split)

    def _score_and_log(self, split: str) -> Evaluation:
        """The first rank scores, so that each row counts once. The others get its figures."""
        evaluation = self.score(split) if self.trainer.is_global_zero else None
        figures = self.trainer.strategy.broadcast(evaluation.figures if evaluation else None)
        assert figures is not None
        # A gated run logs them itself, at the optimiser's step.
        named = {f"{split}/{name}": value for name, value in figures.items()}
        self.log_dict(named, logger=not self.fit_follows, batch_size=1)
        return evaluation or Evaluation(figures)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["dev_figures"] = self.latest.figures if self.latest else {}
        checkpoint["weights_have_moved"] = self.weights_have_moved
        checkpoint.update(self.checkpoint_notes)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.weights_have_moved = checkpoint.get("weights_have_moved", True)
        trainer = getattr(self.whole_data, "trainer", None)
        if trainer is not None and trainer.state.fn == "fit" and "optimizer_states" in checkpoint:
            place_in_epoch(checkpoint, trainer, self.whole_data.optimiser_steps_per_epoch())
            self.whole_data.resumed_step = checkpoint["global_step"]
