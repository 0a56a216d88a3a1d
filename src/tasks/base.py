"""The base of every task: what Lightning needs to train a model, and what a run needs to judge and ship it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from lightning import Callback
from torch import Tensor

from ..datamodules.base import StepDataModule
from ..encoders.modes import evaluating
from ..errors import InputError, RunError
from ..losses.contract import apply_loss, input_kind, named_losses
from ..losses.inputs import LossInput
from ..metrics.bootstrap import bootstrap_spread
from ..metrics.chance import Chance
from ..reports.page import Section
from ..storage.run_folder import RunFolder
from .checkpointing import Checkpointed, place_in_epoch
from .evaluation import Evaluation
from .optimisation import MakeOptimizer, Optimised
from .steps import StepKeeper


class Task(Checkpointed, Optimised):
    """A LightningModule that can be gated. A subclass names its `metric`, and defines `training_step` and `evaluate`.

    Args:
        encoder: The module to train. See `nearkin.encoders.Encoder`.
        loss: What `compute_loss` applies.
        lr, weight_decay, betas: For the optimiser, as far as it takes them.
        warmup: Steps, or below 1 a share of the run.
        schedule: `cosine`, `linear` or `constant`.
        lr_floor: The schedule never falls below this share of `lr`.
        optimizer: An optimiser's class, or a `functools.partial` of one. None stands for AdamW.

    >>> class Agreement(Task):
    ...     metric = "cosine"
    ...     def evaluate(self, split):
    ...         return Evaluation({"cosine": torch.cosine_similarity(*self.encoder(torch.ones(2, 3)), dim=0)})
    >>> round(Agreement(encoder=torch.nn.Linear(3, 4)).score("dev").figures["cosine"], 3)
    1.0
    """

    metric: ClassVar[str]
    higher_is_better: ClassVar[bool] = True
    tie_breaker: ClassVar[str | None] = None  # decides between checkpoints that tie on the metric
    must_not_fall: ClassVar[tuple[str, ...]] = ()  # figures that the gate also checks
    chance_level: float | None = None  # the metric of a model without skill, which a model must also beat
    keeps_unused_tags: ClassVar[bool] = False  # whether the export keeps the tags that this run had no use for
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
    ) -> None:
        super().__init__()
        self.set_schedule(lr, warmup, weight_decay, schedule, lr_floor, betas)  # type: ignore[arg-type]
        self.use_optimizer(optimizer)
        for part in () if loss is None else named_losses(loss).values():
            input_kind(part)
        self.encoder, self.loss = encoder, loss
        self.data: Any = None
        self.latest: Evaluation | None = None
        self.will_train = True  # False while the task is prepared only to be scored
        self.fit_follows = False  # True in a gated run, which scores the warm start before it fits
        self.weights_have_moved = True  # since `fit_before_scoring` last ran
        self.checkpoint_notes: dict[str, Any] = {}
        self.strict_loading = False  # checkpoints leave out the frozen weights
        self._world_size = 1

    # What a subclass defines or overrides

    def configure_data(self, data: StepDataModule) -> None:
        """Check the loaded data, and tell it what to put in a batch. The run's length is worked out after this."""

    def prepare(self, data: StepDataModule) -> None:
        """Called with the data loaded and the task on its device: once in a gated run, and again for other data."""
        self.data = data
        if self.will_train:
            data.connect(self.encoder)

    def fit_before_scoring(self) -> None:
        """Fit what no gradient learns, such as a threshold. It runs before scoring, whenever the weights have moved."""

    def evaluate(self, split: str) -> Evaluation:
        """Score `dev` or `test`, and change nothing. One process calls it, in fp32 and eval mode, without gradients."""
        raise NotImplementedError

    def statistic(self, rows: np.ndarray) -> float:
        """The metric of some of an evaluation's rows."""
        return float(rows.mean())

    def against_chance(self, evaluation: Evaluation) -> Chance | None:
        """The figure that must beat chance. By default it is the metric, with the spread of resampled rows."""
        if self.chance_level is None:
            return None
        if evaluation.rows is None:
            raise InputError(f"{type(self).__name__} has a chance_level, so its evaluate must also give `rows`.")
        rows = np.asarray(evaluation.rows)
        groups = np.arange(len(rows)) if evaluation.groups is None else evaluation.groups
        spread = bootstrap_spread(lambda drawn: self.statistic(rows[drawn]), groups)
        return Chance(self.metric, evaluation.figures[self.metric], self.chance_level, spread, self.higher_is_better)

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
            return next(iter(parts.values()))
        self.log_dict({f"loss/{name}": part.detach() for name, part in parts.items()})
        return torch.stack(list(parts.values())).sum()

    def score(self, split: str) -> Evaluation:
        """`evaluate`, under the conditions that it is promised."""
        self.refit_if_weights_moved()
        with self._scoring():
            evaluation = self.evaluate(split)
        evaluation.figures = {name: float(value) for name, value in evaluation.figures.items()}
        if split == "dev" and self.metric not in evaluation.figures:
            raise InputError(f"{type(self).__name__}.evaluate gives no figure named {self.metric!r}, its metric.")
        if broken := [name for name, value in evaluation.figures.items() if not math.isfinite(value)]:
            raise RunError(f"The {split} figure {broken[0]} is NaN. Lower task.lr, or check the data.")
        return evaluation

    def refit_if_weights_moved(self) -> None:
        if self.weights_have_moved:
            with self._scoring():
                self.fit_before_scoring()
            self.weights_have_moved = False

    @contextmanager
    def _scoring(self) -> Iterator[None]:
        # Not in Lightning's inference mode, since a task may keep a tensor from scoring and later train with it.
        with (
            torch.inference_mode(False),
            torch.no_grad(),
            torch.autocast(self.device.type, enabled=False),
            evaluating(self),
        ):
            yield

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
        if data is not self.data or (will_train and not self.will_train):
            self.will_train = will_train
            self.configure_data(data)
            # The strategy would do this only after `setup`, but preparing may encode the whole training set.
            self.trainer.strategy.model_to_device()
            self.prepare(data)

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
        trainer = getattr(self.data, "trainer", None)
        if trainer is not None and trainer.state.fn == "fit" and "optimizer_states" in checkpoint:
            place_in_epoch(checkpoint, trainer, self.data.optimiser_steps_per_epoch())
            self.data.resumed_step = checkpoint["global_step"]
