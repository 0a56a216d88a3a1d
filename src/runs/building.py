"""From a record to its objects, with a wrong setting reported as bad input."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lightning import seed_everything

from ..arguments import parameters_of
from ..bounds import Seed, require
from ..datamodules.base import StepDataModule
from ..datamodules.mixed import MixedDataModule
from ..defaults import defaults_of
from ..errors import InputError
from ..losses import Matryoshka
from ..storage.migrations import pinned_defaults
from ..storage.run_folder import RunFolder
from ..storage.sweep_folder import SweepFolder
from ..tasks.base import Task
from ..tasks.optimisation import use_optimizer
from ..tasks.teacher import Teacher
from ..training.trainer import listed
from .gated import Recipe
from .record import Record


@dataclass
class Builder:
    """`instantiate(group, values, **options)` does what Hydra's function of that name does."""

    record: Record
    instantiate: Callable[..., Any]

    def recipe(self, run: RunFolder) -> Recipe:
        began, values = time.monotonic(), self.record.values
        # The data comes first, so that bad data is refused without a download.
        data, task = self.loaded_data(), self.task()
        task.attach(data)
        noted = run.manifest().get("warm_start") if run.exists else None
        if noted is not None and abs(noted - warm_start_of(task)) > 1e-4:
            raise InputError(
                f"nearkin.fit began the run in {run.path} from weights that its record does not give, such as ones "
                "trained or drawn before. Call it as before, with resume=True."
            )
        trainer = self.instantiate("trainer", values["trainer"])
        callbacks = values.get("callbacks") or {}
        named = [self._construct(f"callbacks.{name}", each) for name, each in callbacks.items() if each]
        trainer["callbacks"] = [*named, *listed(trainer.get("callbacks"))]
        if values["logger"]:
            trainer["logger"] = [self._logger(values["logger"], run), *listed(trainer.get("logger"))]
        return Recipe(task, self.task, trainer, began)

    def loaded_data(self) -> StepDataModule:
        """It also seeds the weights that are drawn next, so that they are always those of the run's warm start."""
        values = self.record.values
        seed_everything(require("seed", values["seed"], Seed), verbose=False)
        data = self._one_set(values["data"]) if values.get("data_sets") is None else self._mixture()
        pin_defaults(self.record, *data.members())
        data.load_once()
        return data

    def _one_set(self, settings: dict[str, Any]) -> StepDataModule:
        data = self._construct("data", settings, seed=self.record.values["seed"])
        if not isinstance(data, StepDataModule):
            raise InputError(
                f"{type(data).__name__} is no subclass of nearkin.StepDataModule. Name one in data._target_."
            )
        return data

    def _mixture(self) -> MixedDataModule:
        shared, sets, seed = (self.record.values[key] for key in ("data", "data_sets", "seed"))
        if not isinstance(sets, dict) or not all(isinstance(each, dict) for each in sets.values()):
            raise InputError(f"data_sets is {sets!r}. Give each set's keys, as in data_sets.news.train=news.tsv.")
        members = {}
        for name, own in sets.items():
            if unknown := own.keys() - shared.keys() - {"weight"}:
                raise InputError(
                    f"There is no setting data_sets.{name}.{min(unknown)}. A set takes `weight` and data's keys."
                )
            members[name] = self._one_set(shared | {key: value for key, value in own.items() if key != "weight"})
        weights = {name: own["weight"] for name, own in sets.items() if own.get("weight") is not None}
        return MixedDataModule(members, weights, num_workers=shared.get("num_workers", 0), seed=seed)

    def task(self) -> Task:
        values = self.record.values
        parts = {name: self._construct(name, values[name]) for name in ("encoder", "loss") if values.get(name)}
        if (sizes := values.get("matryoshka", {}).get("sizes")) is not None:
            if "loss" not in parts:
                raise InputError("matryoshka.sizes wraps the loss, and this task's config names none. Leave it out.")
            parts["loss"] = Matryoshka(parts["loss"], sizes)
        task = self._bare_task(parts)
        pin_defaults(self.record, task)
        # These two are no arguments, since the constructor of a user's task need not pass them on.
        if task.make_optimizer is None and values.get("optimizer"):
            use_optimizer(task, self._construct("optimizer", values["optimizer"] | {"_partial_": True}))
        elif self.record.choices.get("optimizer", "adamw") != "adamw":
            raise InputError(f"{type(task).__name__} sets its own optimizer. Leave out optimizer=.")
        if values.get("distil", {}).get("teacher") is not None:
            task.parts["teacher"] = Teacher(**values["distil"])
        elif values.get("distil") not in (None, defaults_of("config", "distil")):
            raise InputError("distil has settings, but no teacher, so they would do nothing. Add distil.teacher=MODEL.")
        return task

    def _bare_task(self, parts: dict[str, Any]) -> Task:
        """Every task's config has the keys that choose its figures, which a user's constructor need not take."""
        settings = dict(self.record.values["task"])
        taken = parameters_of(self._constructor("task", settings).func)
        choosing = [key for key in defaults_of("config", "task") if settings.get(key) is None or key not in taken]
        chosen = {key: settings.pop(key, None) for key in choosing}
        task = self._construct("task", settings, **parts)
        if not isinstance(task, Task):
            raise InputError(f"{type(task).__name__} is no task. Name a subclass of nearkin.Task in task._target_.")
        task.choose_figures(**chosen)
        return task

    def _constructor(self, group: str, values: Any) -> Any:
        if not isinstance(values, dict) or "_target_" not in values:
            raise InputError(f"The {group} config names no class. Add _target_ to it.")
        return self.instantiate(group, values, _partial_=True)

    def _construct(self, group: str, values: Any, /, **given: Any) -> Any:
        """The object that a config group describes. With `_partial_`, its constructor."""
        make = self._constructor(group, values)
        if values.get("_partial_"):
            return make
        parameters, pinned = parameters_of(make.func), pinned_defaults(self.record.uses, make.func)
        given |= {name: pinned[name] for name in pinned.keys() & parameters.keys() - make.keywords.keys()}
        try:
            return make(**given)
        except TypeError as error:
            # Only now, since a class that takes **keywords may read some that no signature names.
            passed = {*make.keywords, *given, *list(parameters)[: len(make.args)]}
            problems = [f"it takes no {name}" for name in sorted(passed - parameters.keys())]
            needed = (name for name, each in parameters.items() if each.default is each.empty)
            problems += [f"it needs {name}" for name in needed if name not in passed]
            if not problems:
                raise
            raise InputError(
                f"The {group} settings do not fit {make.func.__name__}: {problems[0]}. "
                f"Check the {group}= choice and its keys."
            ) from error

    def _logger(self, values: dict[str, Any], run: RunFolder) -> Any:
        extra = "wandb" if "wandb" in str(values.get("_target_")).lower() else "tensorboard"
        folder = run.path.absolute()  # W&B's service would read a relative one from where it was first started
        names = {"name": folder.name, "group": folder.parent.name if SweepFolder(folder.parent).exists else None}
        unnamed = {key: names[key] for key in names if extra == "wandb" and values.get(key, "") is None}
        try:
            return self._construct("logger", values, save_dir=str(folder), **unnamed)
        except ModuleNotFoundError as error:
            raise InputError(f"This logger is not installed. Run: pip install {extra}") from error


def pin_defaults(record: Record, *objects: Any) -> None:
    """Where an object was left to a default, give it the one that the run began with."""
    for built in objects:
        parameters, given = parameters_of(type(built)), getattr(built, "constructor_arguments", {})
        for name, pinned in pinned_defaults(record.uses, type(built)).items():
            now = getattr(built, name, pinned)
            # A default of None stands for one that the constructor has looked up.
            is_default = name not in given and (name not in parameters or parameters[name].default in (None, now))
            if now != pinned and (now is None or is_default):
                setattr(built, name, pinned)
                if isinstance(built, StepDataModule):
                    built.train_size = 0  # so that it is loaded anew


def warm_start_of(task: Task) -> float:
    """A sum that training moves, and that another machine's rounding of random weights does not."""
    weights = () if task.encoder is None else task.encoder.parameters()
    return sum(float(each.detach().flatten()[:64].cpu().double().sum()) for each in weights if each.requires_grad)
