"""How a task's `evaluate` is called: in fp32 and eval mode, on each data set, and at each Matryoshka size."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch

from ..datamodules.mixed import MixedDataModule
from ..encoders.modes import evaluating
from ..errors import InputError, RunError
from ..losses.matryoshka import Matryoshka
from ..metrics.bootstrap import bootstrap_spread
from ..metrics.chance import Chance, mean_of_chances
from .evaluation import Evaluation, mean_over_sets
from .resampling import strata_of


def score(task: Any, split: str) -> Evaluation:
    refit_if_weights_moved(task)
    if isinstance(task.datamodule, MixedDataModule):
        sets = (name for name in _each_set(task) if split == "dev" or task.data.has_test)
        evaluation = mean_over_sets({name: _score_one_set(task, split) for name in sets})
    else:
        evaluation = _score_one_set(task, split)
    for key, name in (("metric", task.metric), *(("must_not_fall", each) for each in task.must_not_fall)):
        if split == "dev" and name not in evaluation.figures:
            raise InputError(
                f"{type(task).__name__}.evaluate gives no figure named {name!r}. Set task.{key} to one of "
                f"{', '.join(evaluation.figures)}."
            )
    return evaluation


def score_and_log(task: Any, split: str) -> Evaluation:
    """The first rank scores, so that each row counts once. The others get its figures."""
    trainer = task.trainer
    evaluation = task.score(split) if trainer.is_global_zero else None
    figures = trainer.strategy.broadcast(evaluation.figures if evaluation else None)
    task.log_dict({f"{split}/{name}": value for name, value in figures.items()}, logger=task.logs_figures, batch_size=1)
    return evaluation or Evaluation(figures)


def refit_if_weights_moved(task: Any) -> None:
    if task.weights_have_moved:
        with _scoring(task):
            task.fit_before_scoring()
        task.weights_have_moved = False


def metric_against_chance(task: Any, evaluation: Evaluation) -> Chance:
    """With the spread of resampled rows."""
    if evaluation.rows is None:
        raise InputError(f"{type(task).__name__} has a chance_level, so its evaluate must also give `rows`.")
    name = task.own_metric
    spread = bootstrap_spread(*strata_of(task, evaluation, name)[0])
    return Chance(name, evaluation.figures[name], task.chance_level, spread, task.gain(0, 1, name) > 0)


def chance_over_sets(task: Any, evaluation: Evaluation) -> Chance | None:
    """The task's `against_chance`, or with several sets the mean of theirs."""
    if not isinstance(task.datamodule, MixedDataModule):
        return task.against_chance(evaluation)
    chances = [task.against_chance(evaluation.of_each_set[name]) for name in _each_set(task)]
    return mean_of_chances([chance for chance in chances if chance is not None])


def _each_set(task: Any) -> Iterator[str]:
    """The names of a mixture's sets. Each is the task's `data` in turn."""
    before = task.data
    for name, data in task.datamodule.sets.items():
        task.data = data
        yield name
    task.data = before


def _score_one_set(task: Any, split: str) -> Evaluation:
    with _scoring(task):
        evaluation = task.evaluate(split)
        named = [name.partition("@")[0] for name in (task.own_metric, task.metric, *task.must_not_fall)]
        for size in task.loss.sizes if isinstance(task.loss, Matryoshka) else ():
            with _vectors_cut_to(task, size):
                figures = task.evaluate(split).figures
            gated = [name for name in named if name in figures]
            evaluation.figures |= {f"{name}@{size}": figures[name] for name in gated}
    evaluation.figures = {name: float(value) for name, value in evaluation.figures.items()}
    if broken := [name for name, value in evaluation.figures.items() if not math.isfinite(value)]:
        raise RunError(f"The {split} figure {broken[0]} is NaN. Lower task.lr, or check the data.")
    return evaluation


@contextmanager
def _scoring(task: Any) -> Iterator[None]:
    # Not in Lightning's inference mode, since a task may keep a tensor from scoring and later train with it.
    with (
        torch.inference_mode(False),
        torch.no_grad(),
        torch.autocast(task.device.type, enabled=False),
        evaluating(task),
    ):
        yield


def _vectors_cut_to(task: Any, size: int) -> AbstractContextManager:
    """By the `cut_to` of the task, where its vectors are not its encoder's, or else by that of the encoder."""
    for owner in (task, task.encoder):
        if hasattr(owner, "cut_to"):
            return owner.cut_to(size)
    return task.encoder.register_forward_hook(lambda module, inputs, vectors: vectors[:, :size])
