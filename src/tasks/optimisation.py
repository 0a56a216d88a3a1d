"""The optimiser and the learning rate's schedule, which all tasks share."""

import inspect
import logging
import math
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

import torch
from lightning import LightningModule
from pydantic import Field
from torch import nn

from ..arguments import parameters_of
from ..bounds import NonNegative, Number, Share, checked
from ..defaults import defaults_of
from ..errors import InputError

log = logging.getLogger(__name__)

MakeOptimizer = Callable[..., torch.optim.Optimizer]
_Beta = Annotated[Number, Field(ge=0, lt=1)]
_SETTINGS = ("lr", "warmup", "weight_decay", "schedule", "lr_floor", "betas")


def optimiser_defaults(task_defaults: dict[str, Any]) -> dict[str, Any]:
    """Those of a task's defaults that it passes on to `Optimised`."""
    return {name: value for name, value in task_defaults.items() if name in _SETTINGS and value is not None}


class Optimised(LightningModule):
    """A module that trains with a warm-up and a schedule. `Task` describes the arguments."""

    @checked("task")
    def set_schedule(
        self,
        lr: NonNegative,
        warmup: NonNegative,
        weight_decay: NonNegative,
        schedule: Literal["cosine", "linear", "constant"],
        lr_floor: Share,
        betas: tuple[_Beta, _Beta],
    ) -> None:
        self.lr, self.warmup, self.weight_decay = lr, warmup, weight_decay
        self.schedule, self.lr_floor, self.betas = schedule, lr_floor, betas

    def use_optimizer(self, make: MakeOptimizer | None) -> None:
        """`make` is an optimiser's class, or a `functools.partial` of one. None stands for AdamW."""
        if make is not None and not callable(make):
            raise InputError("An optimizer is a class or a functools.partial of one. In YAML, add `_partial_: true`.")
        self.has_own_optimizer = make is not None
        make = make or partial(torch.optim.AdamW, eps=defaults_of("optimizer/adamw")["eps"])
        self.make_optimizer = make if isinstance(make, partial) else partial(make)
        parameters = inspect.signature(self.make_optimizer.func).parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        if not takes_any and (unknown := self.make_optimizer.keywords.keys() - parameters.keys()):
            raise InputError(f"The optimizer takes no setting optimizer.{min(unknown)}. Check its spelling.")
        for name in self.make_optimizer.keywords.keys() & {"lr", "weight_decay", "betas"}:
            log.info("The optimizer's own %s takes the place of task.%s.", name, name)
            setattr(self, name, self.make_optimizer.keywords[name])

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Biases, norms and scales get no weight decay."""
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        return [
            {"params": [parameter for parameter in trained if parameter.ndim > 1]},
            {"params": [parameter for parameter in trained if parameter.ndim <= 1], "weight_decay": 0.0},
        ]

    def warmup_steps(self, steps: int) -> int:
        return math.ceil(self.warmup * steps if self.warmup < 1 else self.warmup)

    def _planned_steps(self) -> int | None:
        """The length of the run, or None if only time or a callback ends it.

        Lightning's `estimated_stepping_batches` would start the loader before a checkpoint's step is restored.
        """
        epochs, steps = self.trainer.max_epochs, self.trainer.max_steps
        limits = [steps] if steps != -1 else []
        if epochs is not None and epochs != -1:
            limits.append(epochs * self.trainer.datamodule.optimiser_steps_per_epoch())  # type: ignore[attr-defined]
        return min(limits, default=None)

    def configure_optimizers(self) -> Any:
        make = self.make_optimizer
        offered: dict[str, Any] = {"lr": self.lr, "betas": self.betas, "weight_decay": self.weight_decay}
        if make.func in (torch.optim.Adam, torch.optim.AdamW):
            offered["fused"] = self.trainer.precision != "16-mixed"  # loss scaling must unscale before clipping
        taken = parameters_of(make.func).keys() - make.keywords.keys()
        optimiser = make(self.parameter_groups(), **{name: offered[name] for name in offered.keys() & taken})
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimiser, self._rate_factors())
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def _rate_factors(self) -> Callable[[int], float]:
        """The schedules of transformers begin at a rate of zero, and released runs must keep their exact rates."""
        total = self._planned_steps()
        if total is None and (self.schedule != "constant" or 0 < self.warmup < 1):
            raise InputError(
                "The schedule needs the run's length. Give the Trainer max_epochs or max_steps, or use "
                "schedule='constant' with a warmup in steps."
            )
        steps = total or 0
        warmup = self.warmup_steps(steps)

        def factor(step: int) -> float:
            if step < warmup:
                return (step + 1) / warmup
            done = (step - warmup) / max(steps - warmup, 1)
            shapes = {"cosine": (1 + math.cos(math.pi * done)) / 2, "linear": 1 - done, "constant": 1.0}
            return max(shapes[self.schedule], self.lr_floor)

        return factor

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        # Lightning's own clipping refuses a fused optimiser under mixed precision.
        if gradient_clip_val:
            clip: Any = nn.utils.clip_grad_value_ if gradient_clip_algorithm == "value" else nn.utils.clip_grad_norm_
            clip(self.parameters(), gradient_clip_val)
