"""From objects to the record that a config of the same run would give."""

from typing import Any

import torch
from torch import nn

from ..arguments import arguments_of, plain_values, settings_of
from ..datamodules.base import StepDataModule
from ..datamodules.mixed import MixedDataModule
from ..datamodules.plans import PlanDataModule
from ..defaults import bundled_files, defaults_of
from ..losses import Matryoshka
from ..tasks.base import Task
from ..tasks.optimisation import DEFAULT_OPTIMIZER
from .record import Record, flatten, is_same, names_only_bundled_classes, with_absolute_paths

_HAVE_OWN_SECTIONS = {"encoder", "loss", "optimizer", "teacher", "seed"}


class Recording(Record):
    """The record of a call of `nearkin.fit`. `given` holds the keys that the caller set."""

    def __init__(self, task: Task, data: StepDataModule, **sections: Any) -> None:
        values = {key: value for key, value in defaults_of("config").items() if key not in ("defaults", "hydra")}
        super().__init__(values | sections | {"logger": {}, "callbacks": defaults_of("callbacks/default")}, {})
        self.given: set[str] = set()
        self._add_data(data)
        if make := getattr(task, "make_encoder", None):
            self._add("encoder", make.func, {"_partial_": True} | plain_values(make.keywords), make.keywords)
        elif task.encoder is not None:
            is_recorded = hasattr(task.encoder, "given_names")
            self._add_object("encoder", task.encoder, (arguments_of if is_recorded else settings_of)(task.encoder))
        if isinstance(loss := task.loss, Matryoshka):
            self.values["matryoshka"], loss = {"sizes": loss.sizes}, loss.loss
        if loss is not None:
            self._add_whole("loss", _section_of_loss(loss))
        make = task.make_optimizer or DEFAULT_OPTIMIZER
        self._add_whole("optimizer", {"_target_": _name_of(make.func), "_partial_": True} | plain_values(make.keywords))
        if "teacher" in task.parts:
            self.values["distil"] = arguments_of(task.parts["teacher"])
        if choice := self._add_object("task", task, plain_values(task.hparams)):
            self.choices["task"] = choice
        self.values["task"] = defaults_of("config", "task") | self.values["task"]
        with_absolute_paths(self.values)

    def _add_data(self, data: StepDataModule) -> None:
        sets = {}
        for member in data.members():
            view = {"view": vars(member.view)} if isinstance(member, PlanDataModule) else {}
            self._add_object("data", member, arguments_of(member) | view | {"batch_size": member.batch_size})
            sets[member.set_name] = {key: value for key, value in self.values["data"].items() if key != "_target_"}
        if isinstance(data, MixedDataModule):
            weights = data.weights or {}
            self.values["data_sets"] = {name: own | {"weight": weights.get(name)} for name, own in sets.items()}
            self.values["data"]["num_workers"] = data.num_workers
            if len(set(map(type, data.members()))) > 1:
                self._leave_to_python("data")

    def _add_object(self, group: str, built: Any, settings: dict[str, Any]) -> str | None:
        given = getattr(built, "constructor_arguments", {})
        choice = self._add(group, type(built), settings, given)
        for name in getattr(built, "given_names", set()) - given.keys() - _HAVE_OWN_SECTIONS:
            self.values[group].pop(name, None)
            self._leave_to_python(group)
        return choice

    def _add(self, group: str, make: Any, settings: dict[str, Any], given: dict[str, Any]) -> str | None:
        """A section with the keys of the class's bundled file, and any others that were given. Returns that file."""
        settings = {key: value for key, value in settings.items() if key not in _HAVE_OWN_SECTIONS}
        self.given |= set(flatten({key: given[key] for key in given.keys() & settings.keys()}, f"{group}."))
        files = {name: values.get("task", values) for name, values in bundled_files(group).items()}
        fitting = [name for name in files if is_same("_target_", files[name].get("_target_"), _name_of(make))]
        if not fitting:
            self.values[group] = {"_target_": _name_of(make)} | settings
            self._leave_to_python(group)
            return None
        choice = max(fitting, key=lambda name: sum(settings.get(key) == value for key, value in files[name].items()))
        self.values[group] = section = files.get("common", {}) | files[choice]
        section.pop("defaults", None)
        for key, value in settings.items():
            if isinstance(section.get(key), dict):
                section[key] |= value or {}
            elif key in given or (key in section and (value is not None or group != "data")):
                section[key] = value  # a datamodule's None stands for what its file says
        if section.get("mining_precision") == "${trainer.precision}":
            section["mining_precision"] = self.values["trainer"]["precision"]
        return choice

    def _add_whole(self, group: str, section: dict[str, Any]) -> None:
        self.values[group] = section
        if not names_only_bundled_classes(group, section):
            self._leave_to_python(group)

    def _leave_to_python(self, group: str) -> None:
        self.python_only = sorted({*self.python_only, group})


def _section_of_loss(loss: Any) -> dict[str, Any]:
    if not isinstance(loss, nn.Module):  # a function
        return {"_target_": _name_of(loss)}
    parts = {name: _section_of_loss(part) for name, part in loss.items()} if isinstance(loss, nn.ModuleDict) else {}
    return {"_target_": _name_of(type(loss))} | settings_of(loss) | parts


def _name_of(make: Any) -> str:
    name = getattr(make, "__name__", type(make).__name__)
    return f"{'torch.optim' if getattr(torch.optim, name, None) is make else make.__module__}.{name}"
