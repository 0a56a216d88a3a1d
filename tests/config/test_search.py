import json
import math
import os
import signal
from pathlib import Path
from statistics import median

import pytest
import torch
import yaml

from nearkin import Evaluation, SweepResult, Task, train
from nearkin.config.command_line import parse
from nearkin.config.search import _draw, distribution_of

TASK = """
# @package _global_
defaults: [{override /data: table}]
task: {_target_: test_search.Walk, goal: 1.0, lr: 0.1}
data: {columns: [ar, en], batch_size: 2}
trainer: {max_steps: 4, val_check_interval: 2}
"""


class Walk(Task):
    """Its error is least at a goal of 0.3, and its loss is NaN for a goal above 0.8."""

    metric, higher_is_better = "error", False
    steps_until_interrupt = math.inf

    def __init__(self, goal, **common):
        super().__init__(torch.nn.Linear(1, 1), **common)
        self.goal = goal
        self.register_buffer("has_trained", torch.tensor(False))

    def training_step(self, batch, index):
        Walk.steps_until_interrupt -= 1
        if Walk.steps_until_interrupt == 0:
            os.kill(os.getpid(), signal.SIGINT)
        self.has_trained.fill_(True)
        return self.encoder.weight.sum() * (math.nan if self.goal > 0.8 else 0.0)

    def evaluate(self, split):
        return Evaluation({"error": abs(self.goal - 0.3) if self.has_trained else 9})

    def export(self, folder):
        pass

    def load_exported(self, folder):
        self.has_trained.fill_(True)


@pytest.fixture
def search(nearkin, pairs_file):
    Path("mine/task").mkdir(parents=True)
    Path("mine/task/walk.yaml").write_text(TASK.lstrip())
    settings = ["task=walk", f"data.train={pairs_file}", "--config-dir=mine"]
    return ["-m", "hparams_search=optuna", *settings, "task.goal=interval(0,1)", "hydra.sweeper.n_trials=8"]


def drawn(folder):
    return [trial["task.goal"] for trial in json.loads(Path(folder, ".sweep/trials.json").read_text())["trials"]]


def test_a_search_survives_a_nan_and_an_interrupt_and_names_its_best_trial(nearkin, search, monkeypatch):
    outcome = nearkin("train", *search, "output_dir=unbroken")
    assert outcome.status == 0, outcome.err
    goals, best = drawn("unbroken"), yaml.safe_load(Path("unbroken/optimization_results.yaml").read_text())
    statuses = [job["status"] for job in SweepResult.load("unbroken").jobs]
    assert len(goals) == 8 and statuses.count("failed") == sum(goal > 0.8 for goal in goals) > 0
    assert best["best_params"] == {"task.goal": min(goals, key=lambda goal: abs(goal - 0.3))}
    assert best["direction"] == "minimize" and best["best_run"] in outcome.out

    monkeypatch.setattr(Walk, "steps_until_interrupt", 19)
    with pytest.raises(KeyboardInterrupt):
        train([*search, "output_dir=broken"])
    assert 3 < len(drawn("broken")) < 8
    assert "Resuming from step" in nearkin("train", *search, "output_dir=broken").err
    assert drawn("broken") == goals
    assert yaml.safe_load(Path("broken/optimization_results.yaml").read_text()) == best
    changed = nearkin("train", *search, "task.lr=0.1,0.2", "output_dir=broken")
    assert changed.status == 2 and "another range of task.lr" in changed.err


@pytest.mark.parametrize("higher_is_better", [True, False])
def test_the_sampler_seeks_the_tasks_direction(higher_is_better):
    trials, sampler = [], {"_target_": "optuna.samplers.TPESampler", "seed": 0, "n_startup_trials": 5}
    for _ in range(25):
        params = _draw({"x": distribution_of(parse("x=interval(0,1)"))}, sampler, trials)
        result = {"metric": "x", "trained": {"dev": params}, "higher_is_better": higher_is_better}
        trials.append({"params": params, "result": result})
    assert (median(trial["params"]["x"] for trial in trials[5:]) > 0.5) == higher_is_better


def test_a_users_file_gives_the_ranges(nearkin, search):
    Path("mine/hparams_search").mkdir()
    ranges = "hydra: {sweeper: {n_trials: 1, params: {task.goal: 'choice(0.25)'}}}"
    Path("mine/hparams_search/own.yaml").write_text(f"# @package _global_\ndefaults: [optuna]\n{ranges}")
    assert nearkin("train", "-m", "hparams_search=own", *search[2:5], "output_dir=own").status == 0
    assert yaml.safe_load(Path("own/optimization_results.yaml").read_text())["best_params"] == {"task.goal": 0.25}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("hydra.sweeper.direction=maximize", "seek the worst"),
        ("hydra/launcher=submitit_local", "one job"),
        ("task.lr=tag(log,interval(0,1))", "no range"),
    ],
)
def test_a_search_that_cannot_be_right_is_refused(nearkin, search, setting, message):
    outcome = nearkin("train", *search, setting)
    assert outcome.status == 2 and message in outcome.err, outcome.err


@pytest.mark.parametrize(
    ("sweep", "expected"),
    [
        ("tag(log,interval(1e-5,1e-3))", {"low": 1e-5, "high": 1e-3, "log": True}),
        ("int(interval(1,8))", {"low": 1, "high": 8, "step": 1}),
        ("range(2,9,3)", {"low": 2, "high": 8, "step": 3}),
        ("[1,2],null", {"choices": ("[1,2]", "null")}),
    ],
)
def test_hydras_ranges(sweep, expected):
    assert expected.items() <= vars(distribution_of(parse(f"key={sweep}"))).items()
