"""Training from overrides: `nearkin train` on the command line, and `nearkin.train` in Python."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from ..errors import InputError
from ..runs.result import RunResult, print_closing
from ..runs.starting import new_run_folder
from ..storage.run_folder import RunFolder
from ..studies.result import SweepResult
from ..training.signals import CallersSignals, StopSignals, is_main_process
from .command_line import CommandLine, read_command_line
from .compose import announce_output_dir, config_of_job, explain_config_errors
from .entry import call_hydra, run_config
from .resuming import resumed_config, with_stored_choices
from .sweep import run_sweep


def train(overrides: Sequence[str]) -> RunResult | SweepResult | None:
    """Do in this process what `nearkin train` does with these arguments.

    An interrupt saves the run, and then raises KeyboardInterrupt.

    Returns:
        The run's result, or with `-m` the sweep's. Under DDP, every rank but the first gets None.

    >>> import tempfile
    >>> result = train(["task=execution_stage1", f"output_dir={tempfile.mkdtemp()}"])
    >>> result.shipped, result.metric
    (True, 'effective_rank')
    """
    if isinstance(overrides, str):
        raise InputError(f"nearkin.train takes a list of overrides, as in {shlex.split(overrides)!r}.")
    line = read_command_line([str(each) for each in overrides])
    with CallersSignals() as signals:
        if line.flags:
            call_hydra(line, lambda composed: None)
            return None
        if line.multirun:
            return SweepResult.load(run_sweep(line, signals, lambda: None).folder.path)
        run = _run_alone(line, signals)
    return RunResult.load(run.path) if is_main_process() else None


def launch(arguments: list[str], signals: StopSignals, set_up_job: Callable[[], None]) -> int:
    """The command's exit status. `set_up_job` runs before each job of a sweep, which may get a process of its own."""
    line = read_command_line(arguments)
    if line.flags:
        signals.exit_at_once()
        call_hydra(line, lambda composed: None)
        return 0
    if line.multirun:
        return run_sweep(line, signals, set_up_job).exit_status
    run = _run_alone(line, signals)
    if not is_main_process():
        return 0
    print_closing(run)
    return 0 if run.result()["shipped"] else 1


def _run_alone(line: CommandLine, signals: StopSignals) -> RunFolder:
    resumed = RunFolder(resume) if (resume := line.value_of("resume")) else None
    outcome: list[Any] = []

    def job(composed: DictConfig) -> None:
        try:
            outcome.append(_single_job(composed, line, resumed, signals))
        except Exception as error:  # raised past Hydra, so that none is taken for an error in composing
            outcome.append(error)

    call_hydra(with_stored_choices(line, resumed) if resumed else line, job)
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]


def _single_job(composed: DictConfig, line: CommandLine, resumed: RunFolder | None, signals: StopSignals) -> RunFolder:
    named = line.value_of("output_dir")
    is_extension = resumed is not None and named is not None and Path(named).resolve() != resumed.path.resolve()
    run = resumed if resumed and not is_extension else _new_folder(composed)
    announce_output_dir(run)
    config = resumed_config(resumed, composed, line.keys, is_extension) if resumed else config_of_job(composed)
    again = [f"resume={run.path}", *line.class_selections()]
    signals.advice = f"Continue with: nearkin train {shlex.join(again)}"
    if not signals.owns_process:
        signals.advice = f"The run is saved. Continue with: nearkin.train({again!r})"
        # Or Lightning would add Hydra's overrides to the command of each further rank, which is the caller's script.
        HydraConfig.instance().cfg = None
    run_config(run, config, run is not resumed, signals)
    return run


def _new_folder(composed: DictConfig) -> RunFolder:
    about = HydraConfig.get()
    with explain_config_errors(CommandLine()):
        named = composed.output_dir
    if named is None and about.run.dir != ".":
        named = about.run.dir
    return new_run_folder(named, str(about.runtime.choices.get("task")))
