"""A search with Optuna. Each trial is a job of a sweep, whose folder holds all that the search needs to go on."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import optuna
import yaml
from hydra.core.override_parser.types import ChoiceSweep, IntervalSweep, Override, RangeSweep
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from ..bounds import Count, one_of, require
from ..errors import InputError
from ..runs.result import trained_metric
from ..storage.atomic import write_text
from ..storage.sweep_folder import SweepFolder
from .command_line import CommandLine, key_of, parse

log = logging.getLogger(__name__)

_DIRECTIONS: dict[bool, Any] = {True: "maximize", False: "minimize"}
_STATELESS_SAMPLERS = ("TPESampler", "RandomSampler", "GPSampler")  # the trials so far are all that they need
RunTrial = Callable[[CommandLine], dict[str, Any]]  # returns the job's record, with its result
_DIGITS = 4  # of a drawn number, so that its folder's name can be read and typed


def run_search(line: CommandLine, settings: dict[str, Any], sweep: SweepFolder, run_trial: RunTrial) -> list[dict]:
    """Each trial's record. `settings` is `hydra.sweeper`, whose `params` are among the line's overrides already."""
    require("hydra.sweeper.n_trials", settings["n_trials"], Count)
    require("hydra.sweeper.direction", settings["direction"], one_of((None, *_DIRECTIONS.values())))
    swept = {key_of(each): each for each in line.overrides if parse(each).is_sweep_override()}
    if not swept:
        raise InputError("There is nothing to search. Add a range, as in 'task.lr=tag(log,interval(1e-5,1e-3))'.")
    space = {key: distribution_of(parse(override)) for key, override in sorted(swept.items())}
    ranges = {key: optuna.distributions.distribution_to_json(each) for key, each in space.items()}
    drawn = sweep.drawn_trials(ranges)
    trials: list[dict] = []
    fixed = [each for each in line.overrides if key_of(each) not in swept]
    for number in range(settings["n_trials"]):
        if number == len(drawn):
            drawn.append(_draw(space, settings["sampler"], trials))
            sweep.store_trials(ranges, drawn)
        log.info("Trial %d of %d", number + 1, settings["n_trials"])
        chosen = [f"{swept[key].partition('=')[0]}={value}" for key, value in drawn[number].items()]
        job = run_trial(replace(line, overrides=[*fixed, *chosen], multirun=False))
        trials.append(job | {"number": number, "params": drawn[number]})
        if job["result"] and settings["direction"] not in (None, _DIRECTIONS[job["result"]["higher_is_better"]]):
            raise InputError(f"hydra.sweeper.direction would seek the worst {job['result']['metric']}. Leave it out.")
    return trials


def _draw(space: dict[str, BaseDistribution], sampler: dict[str, Any], trials: list[dict]) -> dict[str, Any]:
    """A function of the seed and the trials so far, so a search that resumes draws what an unbroken one does."""
    results = [trial["result"] for trial in trials if trial["result"]]
    seeded = sampler | ({"seed": (sampler["seed"] * 100_003 + len(trials)) % 2**32} if _has_seed(sampler) else {})
    try:
        made = instantiate(seeded)
    except InstantiationException as error:
        raise InputError(f"hydra.sweeper.sampler is wrong: {error.__cause__ or error}") from error
    if type(made).__module__.startswith("optuna.") and type(made).__name__ not in _STATELESS_SAMPLERS:
        raise InputError(
            f"{type(made).__name__} keeps its place in Optuna's own storage, which a search that can resume does not "
            f"have, so it would repeat its draws. Use one of {', '.join(_STATELESS_SAMPLERS)}. For a grid, leave out "
            "hparams_search."
        )
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        direction = _DIRECTIONS[not results or results[0]["higher_is_better"]]
        study = optuna.create_study(sampler=made, direction=direction)
        for trial in trials:
            # The sampler would overlook a trial that had failed, and draw its like again. A pruned one counts as bad.
            state, value = (
                (TrialState.COMPLETE, trained_metric(trial["result"])) if trial["result"] else (TrialState.PRUNED, None)
            )
            study.add_trial(optuna.create_trial(state=state, value=value, params=trial["params"], distributions=space))
        return {key: rounded(value, space[key]) for key, value in study.ask(space).params.items()}
    finally:
        optuna.logging.set_verbosity(verbosity)


def _has_seed(sampler: dict[str, Any]) -> bool:
    return isinstance(sampler.get("seed"), int)


def name_best_trial(trials: list[dict], sweep: SweepFolder) -> None:
    """Write Hydra's `optimization_results.yaml`. A trial that shipped outranks any that did not."""
    finished = [trial for trial in trials if trial["result"]]
    if not finished:
        return
    higher_is_better = finished[0]["result"]["higher_is_better"]
    sign = 1 if higher_is_better else -1
    best = max(finished, key=lambda trial: (trial["result"]["shipped"], sign * trained_metric(trial["result"])))
    results = {
        "name": "optuna",
        "best_params": {key: parse(f"key={value}").value() for key, value in best["params"].items()},
        "best_value": best["result"]["best"],
        "best_run": best["job"],
        "shipped": best["result"]["shipped"],
        "metric": best["result"]["metric"],
        "direction": _DIRECTIONS[higher_is_better],
    }
    write_text(sweep.best_trial_file, yaml.safe_dump(results, sort_keys=False, allow_unicode=True))
    print(f"The best trial, with dev {results['metric']} {results['best_value']:.4f}, is {sweep.path / best['job']}")


def distribution_of(override: Override) -> BaseDistribution:
    """A choice is among its values as they were typed, so that lists and mappings can be chosen too."""
    sweep = override.value()
    try:
        if isinstance(sweep, IntervalSweep):
            is_whole = isinstance(sweep.start, int) and isinstance(sweep.end, int)
            kind: Any = IntDistribution if is_whole else FloatDistribution
            return kind(sweep.start, sweep.end, log="log" in sweep.tags)
        if isinstance(sweep, RangeSweep) and (values := list(sweep.range())) and isinstance(values[0], int):
            return IntDistribution(min(values), max(values), step=abs(int(sweep.step)))
        if isinstance(sweep, ChoiceSweep | RangeSweep):
            return CategoricalDistribution(list(override.sweep_string_iterator()))
    except ValueError as error:
        raise InputError(f"{override.input_line} is no range to search ({error}). Correct its ends.") from error
    raise InputError(f"{override.input_line} cannot be searched. Use interval(), range() or choice().")


def rounded(value: Any, distribution: BaseDistribution) -> Any:
    if not isinstance(distribution, FloatDistribution):
        return value
    shorter = float(f"{value:.{_DIGITS}g}")
    return shorter if distribution.low <= shorter <= distribution.high else value
