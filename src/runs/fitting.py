"""`nearkin.fit`: the gated run, on a task and a datamodule that the caller has built."""

import copy
import time
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from lightning import seed_everything

from ..arguments import plain_values
from ..bounds import Seed, require
from ..datamodules.base import StepDataModule
from ..defaults import defaults_of
from ..errors import InputError
from ..storage.run_folder import RunFolder
from ..tasks.base import Task
from ..training.signals import CallersSignals, is_main_process
from .building import pin_defaults, warm_start_of
from .gated import Recipe
from .record import LENGTH_SETTINGS, Record, flatten, require_extendable
from .recording import Recording
from .result import RunResult
from .starting import new_run_folder, train_in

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
    if trainer.get("max_steps") not in (None, -1) and trainer.get("max_epochs") not in (None, -1):
        raise InputError("max_steps and max_epochs are both given. A gated run's length is one or the other.")
    data.seed = require("seed", data.seed if seed is None else seed, Seed)
    settings = defaults_of("trainer/default") | task.trainer_defaults | trainer
    sections = {"gate": _section("gate", gate), "checkpoint": _section("checkpoint", checkpoint)}
    record = Recording(task, data, seed=data.seed, trainer=plain_values(settings), **sections)
    run = new_run_folder(output_dir, record.choices.get("task", type(task).__name__))
    is_new = not (resume and run.exists)
    if is_new and isinstance(resume, str | Path):
        record.extends = RunFolder(resume)
        require_extendable(record.extends)
    if goes_on := record.extends or not is_new:
        _go_on_from(record.extends or run, record, gate or {})
        pin_defaults(record, *task.modules(), *data.members())

    def build() -> Recipe:
        if goes_on and task in _warm_starts:
            task.load_state_dict(_warm_starts[task], strict=False)
            task.weights_have_moved = True
        seed_everything(data.seed, verbose=False)
        task.prepared_for = None  # the weights may have moved since
        untrained = _copy_of(task)
        data.load_once()
        task.attach(data)
        frozen = {name for name, weight in task.named_parameters() if not weight.requires_grad}
        _warm_starts[task] = {
            name: each.cpu().clone() for name, each in task.state_dict().items() if name not in frozen
        }
        if not goes_on and is_main_process():
            run.note(warm_start=warm_start_of(task))
        return Recipe(task, lambda: untrained, settings, began)

    with CallersSignals() as signals:
        signals.advice = f"The run is saved. Call fit again with output_dir={str(run.path)!r} and resume=True."
        train_in(run, record, is_new, build, signals)
    return RunResult.load(run.path) if is_main_process() else None


def _go_on_from(run: RunFolder, record: Recording, gate: dict[str, Any]) -> None:
    """The record takes that run's defaults, and must not differ from it in anything else."""
    stored = Record.read(run)
    record.uses = stored.uses
    record.values["gate"] |= {key: value for key, value in stored.values.get("gate", {}).items() if key not in gate}
    given = [key for key in record.given if key.partition(".")[0] in stored.values]
    may_change = LENGTH_SETTINGS if record.extends else ()
    if changed := [key for key in stored.changes(stored.values | record.values, given) if key not in may_change]:
        raise InputError(
            f"{changed[0]} cannot change when a run is resumed, and was "
            f"{flatten(stored.values).get(changed[0], 'not given')}. Call fit as before, or start a new run."
        )


def _copy_of(task: Task) -> Task:
    """The copy shares the task's data and its frozen weights, which are often most of them."""
    shared: list[Any] = [task.data, task.datamodule, *task.parts.values()]
    shared += [weight for weight in task.parameters() if not weight.requires_grad]
    try:
        return copy.deepcopy(task, {id(each): each for each in shared})
    except (TypeError, RuntimeError) as error:
        raise InputError(f"The run checks its export on a copy of the task, which cannot be made: {error}") from error


def _section(name: str, given: dict[str, Any] | None) -> dict[str, Any]:
    if not isinstance(given, dict | None) or (given or {}).keys() - _DEFAULTS[name].keys():
        raise InputError(f"{name} is {given!r}. Give a dict with some of the keys {', '.join(_DEFAULTS[name])}.")
    return _DEFAULTS[name] | plain_values(given or {})
