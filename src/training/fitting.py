"""`nearkin.fit`: the gated run, on a task and a datamodule that the caller has built."""

import copy
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import yaml
from lightning import Callback, Trainer, seed_everything

from ..arguments import RecordsArguments, parameters_of, plain_values
from ..bounds import Seed, require
from ..datamodules.base import StepDataModule
from ..defaults import defaults_of
from ..errors import InputError
from ..storage.migrations import earlier_values, restore_attributes, restore_defaults, restore_split_rules
from ..storage.run_folder import USES, RunFolder
from ..tasks.base import Task
from .claim import claimed, new_run_folder
from .extending import extension_fields, require_extendable
from .ranks import is_main_process
from .result import RunResult
from .resumable import LENGTH_SETTINGS, may_change_on_resume
from .run import Recipe, run_gated
from .signals import CallersSignals
from .trainer import as_list

_DEFAULTS = defaults_of("config")
# The weights that a task began its last run with, in case the same object resumes or extends that run.
_warm_starts: WeakKeyDictionary[Task, dict[str, Any]] = WeakKeyDictionary()


def fit(
    task: Task,
    data: StepDataModule,
    output_dir: str | Path | None = None,
    *,
    resume: bool | str | Path = False,
    seed: int | None = None,
    gate: dict[str, Any] | None = None,
    checkpoint: dict[str, Any] | None = None,
    **trainer: Any,
) -> RunResult | None:
    """Score the warm start, train, and ship the best checkpoint if it passes the gate.

    Afterwards `task` holds the selected weights, in eval mode. An interrupt saves, then raises KeyboardInterrupt.

    Args:
        output_dir: A new or empty folder. The default is a new one under `runs/`.
        resume: Go on with the run in `output_dir`, if it holds one. The folder of a finished run extends that run.
        seed: Decides the batches and the dropout, in place of the datamodule's seed.
        gate, checkpoint: Keys of the config sections of those names, as in `gate={"require": "interval"}`.
        trainer: Keywords of Lightning's Trainer, over the defaults that the command has for this task.

    Returns:
        The result. Under DDP, every rank but the first gets None.

    >>> import tempfile
    >>> from nearkin.datamodules import PlanDataModule
    >>> from nearkin.tasks import ExecutionStage1
    >>> result = fit(ExecutionStage1(), PlanDataModule(classes="benign"), tempfile.mkdtemp())
    >>> result.shipped, result.best > result.warm_start, result.final.name
    (True, True, 'final')
    """
    began = time.monotonic()
    if not isinstance(task, Task) or not isinstance(data, StepDataModule):
        raise InputError("nearkin.fit takes a task and a datamodule. For the command's overrides, use nearkin.train.")
    if resume and output_dir is None:
        raise InputError("resume needs the output_dir of the run.")
    data.seed = data.seed if seed is None else seed
    require("seed", data.seed, Seed)
    settings = defaults_of("trainer/default") | task.trainer_defaults | trainer
    if trainer.get("max_steps") not in (None, -1) and trainer.get("max_epochs") not in (None, -1):
        raise InputError("max_steps and max_epochs are both given. A gated run's length is one or the other.")
    run = new_run_folder(output_dir, type(task).__name__)
    is_new = not (resume and run.exists)
    earlier = RunFolder(resume) if is_new and isinstance(resume, str | Path) else None
    uses = USES if is_new and earlier is None else (earlier or run).uses()
    restore_attributes(uses["defaults"], *task.modules())
    restore_split_rules(uses["defaults"], data, *data.members())
    values = {
        "seed": data.seed,
        "gate": _section("gate", gate),
        "checkpoint": _section("checkpoint", checkpoint),
        "data": {"class": type(data).__name__, **data.constructor_arguments},
        "encoder": _describe_encoder(task),
        "loss": {"modules": " ".join(str(task.loss).split())} if hasattr(task.loss, "forward") else {},
        "task": {"class": type(task).__name__, **task.constructor_arguments},
        "distil": task.distilled_teacher.constructor_arguments if task.distilled_teacher else {},
        "trainer": plain_values(settings),
    }
    restore_defaults(
        {"gate": values["gate"]}, earlier_values(uses["defaults"], {}), [f"gate.{key}" for key in gate or ()]
    )
    if earlier is not None:
        require_extendable(earlier)
        _require_same_recipe(earlier, values, may_change=LENGTH_SETTINGS)
    if not is_new:
        _require_same_recipe(run, values)
        if run.finished:
            return RunResult.load(run.path)
    elif is_main_process():
        _create(run, values, {"uses": uses} | (extension_fields(earlier) if earlier else {}))
    with CallersSignals() as signals, claimed(run, signals, is_new):
        signals.advice = f"The run is saved. Call fit again with output_dir={str(run.path)!r} and resume=True."
        if (earlier or not is_new) and task in _warm_starts:
            task.load_state_dict(_warm_starts[task], strict=False)
            task.weights_have_moved = True
        seed_everything(data.seed, verbose=False)
        untrained = _copy_of(task)
        settings["callbacks"] = [_KeepsWarmStart(), *as_list(settings.get("callbacks"))]
        recipe = Recipe(type(task).__name__, task, data, lambda: untrained, settings, values, began)
        result = run_gated(recipe, run, signals)
    return None if result is None else RunResult.load(run.path)


class _KeepsWarmStart(Callback):
    def on_validation_start(self, trainer: Trainer, task: Any) -> None:
        if trainer.global_step == 0:
            frozen = {name for name, weight in task.named_parameters() if not weight.requires_grad}
            state = task.state_dict()
            _warm_starts[task] = {name: state[name].cpu().clone() for name in state.keys() - frozen}


def _copy_of(task: Task) -> Task:
    """The copy shares the task's data and its frozen weights, which are often most of them."""
    shared = [task.data, task.data_mixture, task.distilled_teacher]
    shared += [weight for weight in task.parameters() if not weight.requires_grad]
    try:
        return copy.deepcopy(task, {id(each): each for each in shared})
    except (TypeError, RuntimeError) as error:
        raise InputError(f"The run checks its export on a copy of the task, which cannot be made: {error}") from error


def _section(name: str, given: dict[str, Any] | None) -> dict[str, Any]:
    if not isinstance(given, dict | None) or (given or {}).keys() - _DEFAULTS[name].keys():
        raise InputError(f"{name} is {given!r}. Give a dict with some of the keys {', '.join(_DEFAULTS[name])}.")
    return _DEFAULTS[name] | plain_values(given or {})


def _describe_encoder(task: Task) -> dict[str, Any]:
    """With its defaults too, since those of the task's config, by which it is built again, may differ."""
    encoder: Any = task.encoder if task.encoder is not None else getattr(getattr(task, "model", None), "encoder", None)
    if not isinstance(encoder, RecordsArguments):
        return plain_values({"name": encoder.name}) if hasattr(encoder, "name") else {}
    defaults = plain_values({name: each.default for name, each in parameters_of(type(encoder)).items()})
    return defaults | encoder.constructor_arguments


def _create(run: RunFolder, values: dict[str, Any], fields: dict[str, Any]) -> None:
    if run.exists:
        remedy = "" if run.finished else ", or pass resume=True"
        raise InputError(f"{run.path} holds a run or a model, and is never overwritten. Name a new output_dir{remedy}.")
    run.create({}, yaml.safe_dump(values, sort_keys=False, allow_unicode=True), made_by="fit", **fields)


def _require_same_recipe(run: RunFolder, values: dict[str, Any], may_change: Collection[str] = ()) -> None:
    if run.manifest().get("made_by") != "fit":
        raise InputError(f"A config began the run in {run.path}. Go on with nearkin.train(['resume={run.path}']).")
    try:
        stored = yaml.safe_load(run.config_file.read_text(encoding="utf-8-sig"))
        before, now = _deciding(stored), _deciding(values)
    except (OSError, ValueError, yaml.YAMLError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{run.config_file} is missing or damaged ({error}). Restore it.") from error
    if changed := [key for key in before | now if before.get(key) != now.get(key) and key not in may_change]:
        raise InputError(
            f"{changed[0]} cannot change when a run is resumed, and was {before.get(changed[0], 'not given')}. "
            "Call fit as before, or start a new run."
        )


def _deciding(values: dict[str, Any]) -> dict[str, Any]:
    """The settings that decide what is learnt. Data may move, since its fingerprint is checked."""
    groups = ("gate", "data", "encoder", "loss", "task", "distil", "trainer")
    named = {f"{group}.{name}": value for group in groups for name, value in values.get(group, {}).items()}
    return {key: value for key, value in ({"seed": values["seed"]} | named).items() if not may_change_on_resume(key)}
