"""From config values to objects, with a wrong setting reported as bad input."""

import time
from functools import partial
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from lightning import seed_everything

from ..arguments import parameters_of
from ..bounds import Seed, require
from ..datamodules.base import StepDataModule
from ..datamodules.mixed import MixedDataModule
from ..defaults import defaults_of
from ..errors import InputError
from ..losses import Matryoshka
from ..storage.migrations import earlier_arguments, restore_attributes, restore_split_rules
from ..storage.run_folder import USES, RunFolder
from ..tasks.base import Task
from ..tasks.teacher import Teacher
from ..training.run import Recipe
from ..training.trainer import as_list
from .compose import RunConfig


def build_recipe(config: RunConfig, run: RunFolder) -> Recipe:
    began, values = time.monotonic(), config.values
    require("seed", values["seed"], Seed)
    seed_everything(values["seed"], verbose=False)
    data = build_data(config)
    # Before the task is built, so that bad data is refused without a download, and a seed gives the same new weights.
    data.load_once()
    task = build_task(config)
    trainer = _instantiated("trainer", values["trainer"])
    callbacks = [construct(f"callbacks.{name}", each) for name, each in (values.get("callbacks") or {}).items() if each]
    trainer["callbacks"] = [*callbacks, *as_list(trainer.get("callbacks"))]
    if values["logger"]:
        trainer["logger"] = [_logger(values["logger"], run), *as_list(trainer.get("logger"))]
    return Recipe(config.choices["task"], task, data, partial(build_task, config), trainer, values, began)


def build_data(config: RunConfig) -> StepDataModule:
    values = config.values

    def build(settings: dict[str, Any]) -> StepDataModule:
        data = construct("data", settings, config.defaults_version, seed=values["seed"])
        if not isinstance(data, StepDataModule):
            raise InputError(
                f"{type(data).__name__} is no subclass of nearkin.StepDataModule. Name one in data._target_."
            )
        restore_split_rules(config.defaults_version, data)
        return data

    sets = values.get("data_sets")
    if sets is None:
        return build(values["data"])
    if not isinstance(sets, dict) or not all(isinstance(each, dict) for each in sets.values()):
        raise InputError(f"data_sets is {sets!r}. Give each set's keys, as in data_sets.news.train=news.tsv.")
    shared, members = values["data"], {}
    for name, own in sets.items():
        if unknown := own.keys() - shared.keys() - {"weight"}:
            raise InputError(
                f"There is no setting data_sets.{name}.{min(unknown)}. A set takes `weight` and data's keys."
            )
        members[name] = build(shared | {key: value for key, value in own.items() if key != "weight"})
    weights = {name: own["weight"] for name, own in sets.items() if own.get("weight") is not None}
    return MixedDataModule(members, weights, num_workers=shared.get("num_workers", 0), seed=values["seed"])


def build_task(config: RunConfig) -> Task:
    values = config.values
    parts = {
        name: construct(name, values[name], config.defaults_version) for name in ("encoder", "loss") if values.get(name)
    }
    if (sizes := values.get("matryoshka", {}).get("sizes")) is not None:
        if "loss" not in parts:
            raise InputError("matryoshka.sizes wraps the loss, and this task's config names none. Leave it out.")
        parts["loss"] = Matryoshka(parts["loss"], sizes)
    task: Task = construct("task", values["task"], config.defaults_version, **parts)
    if not isinstance(task, Task):
        raise InputError(f"{type(task).__name__} is no task. Name a subclass of nearkin.Task in task._target_.")
    restore_attributes(config.defaults_version, task)
    if task.has_own_optimizer and config.choices.get("optimizer", "adamw") != "adamw":
        raise InputError(f"{type(task).__name__} sets its own optimizer. Leave out optimizer=.")
    if values.get("optimizer") and not task.has_own_optimizer:
        # Not an argument, since the constructor of a user's task need not pass those on.
        task.use_optimizer(construct("optimizer", values["optimizer"] | {"_partial_": True}))
    if values.get("distil", {}).get("teacher") is not None:
        task.distilled_teacher = Teacher(**values["distil"])
    elif values.get("distil") not in (None, defaults_of("config", "distil")):
        raise InputError("distil has settings, but no teacher, so they would do nothing. Add distil.teacher=MODEL.")
    return task


def construct(group: str, values: Any, defaults_version: int = USES["defaults"], **given: Any) -> Any:
    """The object that a config group describes. With `_partial_`, its constructor."""
    if not isinstance(values, dict) or "_target_" not in values:
        raise InputError(f"The {group} config names no class. Add _target_ to it.")
    make = _instantiated(group, values, _partial_=True)
    if values.get("_partial_"):
        return make
    parameters = parameters_of(make.func)
    earlier = earlier_arguments(defaults_version, make.func)
    given |= {name: earlier[name] for name in earlier.keys() & parameters.keys() - make.keywords.keys()}
    try:
        return make(**given)
    except TypeError as error:
        # Only now, since a class that takes **keywords may read some that no signature names.
        passed = {*make.keywords, *given, *list(parameters)[: len(make.args)]}
        problems = [f"it takes no {name}" for name in sorted(passed - parameters.keys())]
        problems += [f"it needs {name}" for name in _required(make.func) if name not in passed]
        if not problems:
            raise
        raise InputError(
            f"The {group} settings do not fit {make.func.__name__}: {problems[0]}. "
            f"Check the {group}= choice and its keys."
        ) from error


def _required(make: Any) -> list[str]:
    return [name for name, each in parameters_of(make).items() if each.default is each.empty]


def _instantiated(group: str, values: dict[str, Any], **options: Any) -> Any:
    try:
        return instantiate(values, _convert_="all", **options)
    except InstantiationException as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise InputError(
            f"The {group} class {values.get('_target_', 'in its settings')} cannot be loaded "
            f"({error.__cause__ or error}). Your own module must lie in the --config-dir folder."
        ) from error


def _logger(values: dict[str, Any], run: RunFolder) -> Any:
    try:
        return construct("logger", values, save_dir=str(run.path))
    except ModuleNotFoundError as error:
        extra = "wandb" if "wandb" in values["_target_"].lower() else "tensorboard"
        raise InputError(f"This logger is not installed. Run: pip install {extra}") from error
