"""The base of every task: what Lightning needs to train a model, and what a run needs to judge and ship it."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import torch
from lightning import Callback, LightningModule
from pydantic import Field
from torch import Tensor, nn

from ..arguments import RecordsArguments, arguments_of, plain_values
from ..bounds import NonNegative, Number, Share, checked
from ..datamodules.base import StepDataModule
from ..errors import InputError
from ..losses.contract import LossInput, apply_loss, named_losses
from ..metrics.chance import Chance
from ..reports.page import Section
from ..storage.run_folder import RunFolder
from . import optimisation, scoring
from .checkpointing import Checkpoints
from .evaluation import Evaluation
from .steps import StepKeeper

_Beta = Annotated[Number, Field(ge=0, lt=1)]


class Part(Callback):
    """What only some tasks are given: a callback that also has a say in the loss."""

    def prepare(self, task: "Task") -> None:
        """Called once the task is ready to train."""

    def adjust(self, task: "Task", own_loss: Tensor) -> Tensor:
        return own_loss


class Task(RecordsArguments, LightningModule):
    """A LightningModule that can be gated. A subclass names its `metric`, and defines `training_step` and `evaluate`.

    Args:
        encoder: The module to train. See `nearkin.encoders.Encoder`.
        loss: What `compute_loss` applies.
        lr, weight_decay, betas: For the optimiser, as far as it takes them.
        warmup: Steps, or below 1 a share of the run.
        lr_floor: The schedule never falls below this share of `lr`.
        optimizer: An optimiser's class, or a `functools.partial` of one. None stands for AdamW.
        metric, must_not_fall: Figures of `evaluate`, to select on and to guard in place of the class's own.
        parts: Each a `Part`, under a name of its own.

    >>> class Agreement(Task):
    ...     metric = "cosine"
    ...     def evaluate(self, split):
    ...         return Evaluation({"cosine": torch.cosine_similarity(*self(torch.ones(2, 3)), dim=0)})
    >>> task = Agreement(encoder=nn.Linear(3, 4), lr=0.5)
    >>> round(task.score("dev").figures["cosine"], 3), task.hparams.lr
    (1.0, 0.5)
    """

    metric: str
    higher_is_better: bool = True
    lower_is_better: ClassVar[tuple[str, ...]] = ()  # the other figures of which less is better
    tie_breaker: ClassVar[str | None] = None  # decides between checkpoints that tie on the metric
    must_not_fall: tuple[str, ...] = ()  # figures that the gate also checks
    may_fall_by: Mapping[str, float] = {}  # figures that training may trade away, and by how much at most
    chance_level: float | None = None  # the metric of a model without skill, which a model must also beat
    protects_warm_start = True  # False where the start is no model that anyone has, so that it may ship itself
    optional_weights: tuple[str, ...] = ()  # the beginnings of the names of those that the data may leave unused
    trainer_defaults: ClassVar[dict[str, Any]] = {}  # such as max_epochs, for `nearkin.fit`
    logs_figures = True  # False while a callback gives the dev figures to the loggers
    usage: str = ""  # for the model card and the closing message; {model} stands for the folder

    @checked("task")
    def __init__(
        self,
        encoder: Any,
        loss: Any = None,
        lr: NonNegative | None = 1e-4,
        warmup: NonNegative = 0.1,
        weight_decay: NonNegative = 0.01,
        schedule: Literal["cosine", "linear", "constant"] = "cosine",
        lr_floor: Share = 0.0,
        betas: tuple[_Beta, _Beta] = (0.9, 0.999),
        optimizer: Callable[..., torch.optim.Optimizer] | None = None,
        *,
        metric: str | None = None,
        must_not_fall: Sequence[str] | str | None = None,
        **parts: Part | None,
    ) -> None:
        super().__init__()
        if unknown := [name for name, part in parts.items() if not isinstance(part, Part | None)]:
            raise TypeError(f"{type(self).__name__} takes no {unknown[0]}")
        if not hasattr(type(self), "encoder"):  # a task with a larger model has a property that points into it
            self.encoder = encoder
        self.loss, self.parts = loss, {name: part for name, part in parts.items() if part is not None}
        self.lr: Any = lr
        self.warmup, self.weight_decay, self.betas = warmup, weight_decay, betas
        self.schedule, self.lr_floor = schedule, lr_floor
        in_effect = plain_values({name: getattr(self, name) for name in optimisation.SETTINGS})
        self.save_hyperparameters(arguments_of(self) | in_effect)
        self.make_optimizer: partial | None = None
        if optimizer is not None:
            optimisation.use_optimizer(self, optimizer)
        self._replaced_metric: str | None = None
        self.choose_figures(metric, must_not_fall)
        self.datamodule: Any = None
        self.data: Any = None  # the datamodule, or of several sets the one in use
        self.prepared_for: StepDataModule | None = None
        self.latest: Evaluation | None = None
        self.weights_have_moved = True  # since `fit_before_scoring` last ran
        self.checkpoints = Checkpoints()
        self.strict_loading = False  # checkpoints leave out the frozen weights

    # What a subclass defines or overrides

    def bind(self, data: Any) -> None:
        """Check a loaded data set, and tell it what to put in a batch. The run's length is worked out after this."""

    def prepare(self, data: Any) -> None:
        """Get ready to train on a data set, with the task on its device. A run scores its warm start after this."""
        data.connect(self.encoder)

    def forward(self, *inputs: Any, **named: Any) -> Tensor:
        return self.encoder(*inputs, **named)

    def fit_before_scoring(self) -> None:
        """Fit what no gradient learns, such as a threshold. It runs before scoring, whenever the weights have moved."""

    def evaluate(self, split: str) -> Evaluation:
        """Score `dev` or `test`, and change nothing. One process calls it, in fp32 and eval mode, without gradients."""
        raise NotImplementedError

    def statistic(self, rows: np.ndarray) -> float:
        """The metric of some of an evaluation's rows."""
        return float(rows.mean())

    def other_statistics(self) -> dict[str, Callable[[np.ndarray], float]]:
        """The same for other figures, by name, so that they too have an interval if they select or are guarded."""
        return {}

    def against_chance(self, evaluation: Evaluation) -> Chance | None:
        """The figure that must beat chance. By default it is the metric, if there is a `chance_level`."""
        return None if self.chance_level is None else scoring.metric_against_chance(self, evaluation)

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Biases, norms and scales get no weight decay."""
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        return [
            {"params": [parameter for parameter in trained if parameter.ndim > 1]},
            {"params": [parameter for parameter in trained if parameter.ndim <= 1], "weight_decay": 0.0},
        ]

    def export(self, folder: Path) -> None:
        self.encoder.save(folder)

    def load_exported(self, folder: Path) -> None:
        """Replace the model with the one in `folder`, so that the run can check it."""
        self.encoder = type(self.encoder).load(folder)

    def report(self, run: RunFolder) -> list[Section]:
        """The task's own sections of `report.html`."""
        return []

    # What a subclass or a run calls

    @checked("task")
    def choose_figures(self, metric: str | None = None, must_not_fall: Sequence[str] | str | None = None) -> None:
        """None keeps the class's own. Guards that are named replace those of `may_fall_by` too."""
        if metric is not None and metric != self.metric:
            self._replaced_metric, self.metric, self.higher_is_better = self.own_metric, metric, self.rises(metric)
        if must_not_fall is not None:
            self.must_not_fall = (must_not_fall,) if isinstance(must_not_fall, str) else tuple(must_not_fall)
            self.may_fall_by = {}

    @property
    def own_metric(self) -> str:
        """The figure that `statistic`, `chance_level` and an evaluation's `ceiling` are about."""
        return self._replaced_metric or self.metric

    @classmethod
    def rises(cls, figure: str) -> bool:
        """Whether more of it is better. A data set or a size after its name changes nothing."""
        name = re.split("[/@]", figure)[0]
        return cls.higher_is_better if name == getattr(cls, "metric", None) else name not in cls.lower_is_better

    def gain(self, before: Any, after: Any, figure: str | None = None) -> Any:
        """How much better the metric has become, or another figure."""
        rises = self.higher_is_better if figure in (None, self.metric) else self.rises(str(figure))
        return after - before if rises else before - after

    def gather(self, rows: Tensor) -> Tensor:
        """The rows of all devices in batch order, with gradients. Compute the loss from these."""
        if self._trainer is None or self.trainer.world_size == 1:
            return rows
        return self.all_gather(rows, sync_grads=rows.requires_grad).flatten(0, 1)  # type: ignore[union-attr]

    def compute_loss(self, inputs: LossInput) -> Tensor:
        """The task's loss on `Pairs`, `Triplets` or labels, whichever of those the loss itself takes."""
        return self.add_up({name: apply_loss(loss, inputs) for name, loss in named_losses(self.loss).items()})

    def add_up(self, terms: dict[str, Tensor]) -> Tensor:
        """The sum of a loss's terms, which are logged, as the task's parts adjust it."""
        if len(terms) > 1:
            self.log_dict({f"loss/{name}": term.detach() for name, term in terms.items()})
        loss = torch.stack(list(terms.values())).sum()
        for part in self.parts.values():
            loss = part.adjust(self, loss)
        return loss

    def score(self, split: str) -> Evaluation:
        """`evaluate`, under the conditions that it is promised."""
        return scoring.score(self, split)

    def attach(self, datamodule: Any) -> None:
        """`bind` each set of a loaded datamodule, unless that has been done."""
        if not isinstance(datamodule, StepDataModule):
            raise InputError(f"{type(self).__name__} needs a nearkin datamodule, as in fit(task, datamodule=data).")
        if datamodule is not self.datamodule:
            for data in datamodule.members():
                self.data = data
                self.bind(data)
            self.datamodule, self.prepared_for = datamodule, None

    def get_ready(self, stage: str) -> None:
        """Attach the trainer's datamodule, and for `fit`, prepare. It may be called twice."""
        if stage != "predict":
            self.attach(self.trainer.datamodule)  # type: ignore[attr-defined]
        if stage == "fit" and self.prepared_for is not self.datamodule:
            # Lightning would move it only after `setup`, but preparing may encode the whole training set.
            self.to(self.trainer.strategy.root_device)
            for data in self.datamodule.members():
                self.data = data
                self.prepare(data)
            for part in self.parts.values():
                part.prepare(self)
            self.prepared_for = self.datamodule

    # Lightning's hooks

    def setup(self, stage: str) -> None:
        self.get_ready(stage)

    def configure_callbacks(self) -> list[Callback]:
        present = self.trainer.callbacks  # type: ignore[attr-defined]
        keeper = [] if any(isinstance(each, StepKeeper) for each in present) else [StepKeeper()]
        return [*keeper, *(part for part in self.parts.values() if part not in present)]

    def configure_optimizers(self) -> Any:
        return optimisation.optimizer_and_schedule(self)

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        # Lightning's own clipping refuses a fused optimiser under mixed precision.
        if gradient_clip_val:
            clip: Any = nn.utils.clip_grad_value_ if gradient_clip_algorithm == "value" else nn.utils.clip_grad_norm_
            clip(self.parameters(), gradient_clip_val)

    def validation_step(self, split: str, index: int) -> None:
        self.latest = scoring.score_and_log(self, split)

    def test_step(self, split: str, index: int) -> None:
        scoring.score_and_log(self, split)

    def predict_step(self, batch: Any, index: int = 0, dataloader_idx: int = 0) -> Any:
        """The batch's vectors. Of a mapping, those of each column of texts."""
        if isinstance(batch, Mapping):
            return {name: self(cells) for name, cells in batch.items() if isinstance(cells[0], str)}
        return self(batch)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.checkpoints.store(self, checkpoint)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.checkpoints.restore(self, checkpoint)

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *args: Any, **kwargs: Any) -> Self:
        """Give the `encoder` and the `loss` again, as keywords. A stored file never selects a class."""
        # Lightning lets a checkpoint name a function that builds the task, unless this argument overrules it.
        safely: dict[str, Any] = {"weights_only": True, "_instantiator": None}
        return super().load_from_checkpoint(checkpoint_path, *args, **safely | kwargs)
