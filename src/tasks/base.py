"""The base of every task: the optimiser and its schedule, and what the run needs to judge and ship a model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor, nn

from ..datamodules.base import StepDataModule
from ..encoders.modes import evaluating
from ..errors import InputError, RunError, require_choice, require_number
from ..metrics.bootstrap import bootstrap_spread
from ..metrics.chance import Chance
from ..reports.page import Section
from ..storage.run_folder import RunFolder

_SCHEDULES = ("cosine", "linear", "constant")


@dataclass
class Evaluation:
    """A model's figures on one split.

    Attributes:
        figures: By name. One of them is the task's `metric`.
        rows: What `Task.statistic` turns into the metric. The gain's interval comes from resampling them.
        groups: For each row, the group that it is resampled with. None resamples single rows.
        details: JSON values for the task's part of the report.
        ceiling: The best value that the metric can take on this split, if it is known.
        warnings: What a user of this model should know. Those of the selected model are shown and stored.
    """

    figures: dict[str, float]
    rows: Any = None
    groups: Sequence | np.ndarray | None = None
    details: dict[str, Any] = field(default_factory=dict)
    ceiling: float | None = None
    warnings: list[str] = field(default_factory=list)


class Task(LightningModule):
    """A subclass names its `metric`, and defines `training_step` and `evaluate`.

    Args:
        warmup: Steps, or below 1 a share of the run.
        lr_floor: The schedule never falls below this share of `lr`.
    """

    metric: ClassVar[str]
    higher_is_better: ClassVar[bool] = True
    tie_breaker: ClassVar[str | None] = None  # decides between checkpoints that tie on the metric
    must_not_fall: ClassVar[tuple[str, ...]] = ()  # figures that the gate also checks
    chance_level: float | None = None  # the metric of a model without skill, which a model must also beat
    keeps_unused_tags: ClassVar[bool] = False  # whether the export keeps the tags that this run had no use for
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
    ) -> None:
        super().__init__()
        for name, value in (("lr", lr), ("warmup", warmup), ("weight_decay", weight_decay)):
            require_number(f"task.{name}", value, 0)
        require_number("task.lr_floor", lr_floor, 0, 1)
        require_choice("task.schedule", schedule, _SCHEDULES)
        if not isinstance(betas, list | tuple) or len(betas) != 2:
            raise InputError(f"task.betas is {betas!r}. Give two numbers, as in [0.9,0.98].")
        for beta in betas:
            require_number("task.betas", beta, 0, 0.999999)
        self.encoder, self.loss = encoder, loss
        self.lr, self.warmup, self.weight_decay = float(lr), warmup, weight_decay
        self.schedule, self.lr_floor, self.betas = schedule, lr_floor, (float(betas[0]), float(betas[1]))
        self.data: Any = None
        self.latest: Evaluation | None = None
        self.will_train = True  # False in the fresh task that checks the export
        self.checkpoint_notes: dict[str, Any] = {}
        self.strict_loading = False  # checkpoints leave out the frozen weights

    def _require_part(self, group: str, part: object, kind: type) -> None:
        """Refuse a config choice that belongs to another task."""
        if not isinstance(part, kind) and type(part).__module__.partition(".")[0] in ("nearkin", "functools"):
            raise InputError(f"This {group}= choice does not suit {type(self).__name__}. Leave it out.")

    def prepare(self, data: StepDataModule) -> None:
        """Called once, with the data loaded and the task on its device."""
        self.data = data
        if self.will_train:
            data.connect(self.encoder)

    def evaluate(self, split: str) -> Evaluation:
        """Score `dev` or `test`. One process calls this, in fp32 and eval mode, without gradients."""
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

    def gather(self, rows: Tensor) -> Tensor:
        """The rows of all devices in batch order, with gradients. Compute the loss from these."""
        if self._trainer is None or self.trainer.world_size == 1:
            return rows
        gathered = self.all_gather(rows, sync_grads=rows.requires_grad)
        assert isinstance(gathered, Tensor)
        return gathered.flatten(0, 1)

    def score(self, split: str) -> Evaluation:
        """`evaluate`, under the conditions that it is promised."""
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False), evaluating(self):
            evaluation = self.evaluate(split)
        evaluation.figures = {name: float(value) for name, value in evaluation.figures.items()}
        if split == "dev" and self.metric not in evaluation.figures:
            raise InputError(f"{type(self).__name__}.evaluate gives no figure named {self.metric!r}, its metric.")
        if broken := [name for name, value in evaluation.figures.items() if not math.isfinite(value)]:
            raise RunError(f"The {split} figure {broken[0]} is NaN. Lower task.lr, or check the data.")
        return evaluation

    def validation_step(self, split: str, index: int) -> None:
        self.latest = self.score(split) if self.trainer.is_global_zero else None
        figures = self.trainer.strategy.broadcast(self.latest.figures if self.latest else None)
        assert figures is not None
        self.latest = self.latest or Evaluation(figures)
        self.log_dict({f"dev/{name}": value for name, value in figures.items()}, logger=False, batch_size=1)

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Biases, norms and scales get no weight decay."""
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        return [
            {"params": [parameter for parameter in trained if parameter.ndim > 1]},
            {"params": [parameter for parameter in trained if parameter.ndim <= 1], "weight_decay": 0.0},
        ]

    def warmup_steps(self, steps: int) -> int:
        return math.ceil(self.warmup * steps if self.warmup < 1 else self.warmup)

    def configure_optimizers(self) -> Any:
        optimiser = torch.optim.AdamW(
            self.parameter_groups(),
            lr=self.lr,
            betas=self.betas,
            # Some gradients are zero but for rounding, such as an attention key's bias. 1e-8 would amplify that.
            eps=1e-6,
            weight_decay=self.weight_decay,
            fused=self.trainer.precision != "16-mixed",  # loss scaling must unscale before clipping
        )
        steps = self.trainer.max_steps
        warmup = self.warmup_steps(steps)

        def factor(step: int) -> float:
            if step < warmup:
                return (step + 1) / warmup
            done = (step - warmup) / max(steps - warmup, 1)
            shapes = {"cosine": (1 + math.cos(math.pi * done)) / 2, "linear": 1 - done, "constant": 1.0}
            return max(shapes[self.schedule], self.lr_floor)

        scheduler = torch.optim.lr_scheduler.LambdaLR(optimiser, factor)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        # Lightning's own clipping refuses a fused optimiser under mixed precision.
        if gradient_clip_val:
            clip: Any = nn.utils.clip_grad_value_ if gradient_clip_algorithm == "value" else nn.utils.clip_grad_norm_
            clip(self.parameters(), gradient_clip_val)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["dev_figures"] = self.latest.figures if self.latest else {}
        checkpoint.update(self.checkpoint_notes)
        for name in self._frozen():
            checkpoint["state_dict"].pop(name, None)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        expected = {name: value.shape for name, value in self.state_dict().items()}
        stored = {name: value.shape for name, value in checkpoint["state_dict"].items()}
        if expected.keys() - self._frozen() - stored.keys() or stored.items() - expected.items():
            raise InputError("The checkpoint does not fit the model that the run starts from. Restore that model.")

    def _frozen(self) -> set[str]:
        return {name for name, value in self.named_parameters(remove_duplicate=False) if not value.requires_grad}
