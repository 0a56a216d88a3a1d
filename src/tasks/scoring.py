"""How a task's `evaluate` is called: in fp32 and eval mode, on each data set, and at each Matryoshka size."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
import torch
from lightning import LightningModule

from ..datamodules.mixed import MixedDataModule
from ..encoders.modes import evaluating
from ..errors import InputError, RunError
from ..losses.matryoshka import Matryoshka
from ..metrics.bootstrap import bootstrap_spread
from ..metrics.chance import Chance, mean_of_chances
from .evaluation import Evaluation, mean_over_sets


class Scored(LightningModule):
    """The part of `Task` that scores a model."""

    metric: ClassVar[str]
    higher_is_better: ClassVar[bool] = True
    tie_breaker: ClassVar[str | None] = None  # decides between checkpoints that tie on the metric
    must_not_fall: ClassVar[tuple[str, ...]] = ()  # figures that the gate also checks
    may_fall_by: ClassVar[dict[str, float]] = {}  # figures that training may trade away, and by how much at most
    protects_warm_start = True  # False where the start is no model that anyone has, so that it may ship itself
    chance_level: float | None = None  # the metric of a model without skill, which a model must also beat
    weights_have_moved = True  # since `fit_before_scoring` last ran
    scored_size: int | None = None  # while the vectors are scored at a Matryoshka size
    data_mixture: MixedDataModule | None = None  # if there are several sets. `data` is then the one in use.
    data: Any
    encoder: Any
    loss: Any

    # What a subclass defines or overrides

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

    # What a run calls

    def score(self, split: str) -> Evaluation:
        """`evaluate`, under the conditions that it is promised."""
        self.refit_if_weights_moved()
        if self.data_mixture is None:
            return self._score_one_set(split)
        evaluations = {}
        for name, data in self.data_mixture.sets.items():
            if split == "dev" or data.has_test:
                with self._using_set(name):
                    evaluations[name] = self._score_one_set(split)
        return mean_over_sets(evaluations)

    def chance_over_sets(self, evaluation: Evaluation) -> Chance | None:
        """`against_chance`, or with several sets the mean of theirs."""
        if not evaluation.of_each_set:
            return self.against_chance(evaluation)
        chances = []
        for name, part in evaluation.of_each_set.items():
            with self._using_set(name):
                chances.append(self.against_chance(part))
        return mean_of_chances([chance for chance in chances if chance is not None])

    def refit_if_weights_moved(self) -> None:
        if self.weights_have_moved:
            with self._scoring():
                self.fit_before_scoring()
            self.weights_have_moved = False

    def _score_one_set(self, split: str) -> Evaluation:
        with self._scoring():
            evaluation = self.evaluate(split)
            for size in self.loss.sizes if isinstance(self.loss, Matryoshka) else ():
                with self._vectors_cut_to(size):
                    figures = self.evaluate(split).figures
                gated = [name for name in (self.metric, *self.must_not_fall) if name in figures]
                evaluation.figures |= {f"{name}@{size}": figures[name] for name in gated}
        evaluation.figures = {name: float(value) for name, value in evaluation.figures.items()}
        if split == "dev" and self.metric not in evaluation.figures:
            raise InputError(f"{type(self).__name__}.evaluate gives no figure named {self.metric!r}, its metric.")
        if broken := [name for name, value in evaluation.figures.items() if not math.isfinite(value)]:
            raise RunError(f"The {split} figure {broken[0]} is NaN. Lower task.lr, or check the data.")
        return evaluation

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

    @contextmanager
    def _using_set(self, name: str) -> Iterator[None]:
        assert self.data_mixture is not None
        before, self.data = self.data, self.data_mixture.sets[name]
        try:
            yield
        finally:
            self.data = before

    @contextmanager
    def _vectors_cut_to(self, size: int) -> Iterator[None]:
        """A task whose vectors are not those of `self.encoder` cuts them to `scored_size` itself."""
        self.scored_size = size
        try:
            if self.encoder is None:
                yield
            elif hasattr(self.encoder, "cut_to"):
                with self.encoder.cut_to(size):
                    yield
            else:
                with self.encoder.register_forward_hook(lambda module, inputs, vectors: vectors[:, :size]):
                    yield
        finally:
            self.scored_size = None
