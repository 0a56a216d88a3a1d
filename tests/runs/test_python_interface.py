"""`nearkin.fit` and `nearkin.train` run the gated run in the caller's process."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from stand_ins import TASKS

import nearkin as package
from nearkin import InputError, RunFolder, RunResult
from nearkin.datamodules import ConversationDataModule, PlanDataModule
from nearkin.storage.weights import read_checkpoint

QUICK = {"max_steps": 40, "val_check_interval": 20, "precision": "32-true"}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Stop(Callback):
    def __init__(self, step, number=signal.SIGINT):
        self.step, self.number, self.epoch_ends = step, number, []

    def on_train_batch_start(self, trainer, task, batch, index):
        if trainer.global_step == self.step and self.number is None:
            raise KeyboardInterrupt
        if trainer.global_step == self.step:
            os.kill(os.getpid(), self.number)

    def on_train_epoch_end(self, trainer, task):
        self.epoch_ends.append(trainer.global_step)


def model_bytes(folder):
    return [file.read_bytes() for file in sorted(Path(folder).rglob("*.safetensors"))]


@pytest.mark.parametrize("name", TASKS)
def test_fit_ships_what_the_command_does(build, trained, name):
    task, data, _ = build(name)
    result, command = package.fit(task, data, output_dir="run", **QUICK), RunResult.load(trained(name))
    assert result.shipped and result.final == Path("run/final") and result.best > result.warm_start
    assert task.score("dev").figures[task.metric] == pytest.approx(result.best)
    if name != "ircp":  # its heads are drawn before `fit` can seed them
        assert model_bytes(result.final) == model_bytes(command.final) and result.best == command.best


def test_a_run_that_loses_has_no_final(quick):
    result = package.train([*quick["execution_stage1"], "task.lr=0", "trainer.max_steps=2"])
    assert not result.shipped and result.final is None and result.best == result.warm_start
    assert RunResult.load(result.run.path) == result


@pytest.mark.parametrize(
    ("step", "number", "raised", "saved"),
    [(5, signal.SIGINT, KeyboardInterrupt, 6), (7, signal.SIGTERM, SystemExit, 8), (5, None, KeyboardInterrupt, 5)],
)
def test_an_interrupt_saves_and_the_same_objects_resume(build, trained, step, number, raised, saved):
    task, data, _ = build("execution_stage2")
    handlers = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
    stop, later = Stop(step, number), Stop(None)
    with pytest.raises(raised):
        package.fit(task, data, "run", callbacks=[stop], **QUICK)
    assert read_checkpoint(RunFolder("run").last_checkpoint)["global_step"] == saved
    assert [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)] == handlers

    with pytest.raises(InputError, match="resume=True"):
        package.fit(task, data, "run", **QUICK)
    with pytest.raises(InputError, match=r"trainer\.max_steps cannot change"):
        package.fit(task, data, "run", resume=True, **QUICK | {"max_steps": 41})
    result, unbroken = (
        package.fit(task, data, "run", resume=True, callbacks=[later], **QUICK),
        trained("execution_stage2"),
    )
    assert model_bytes(result.final) == model_bytes(unbroken / "final")
    assert result.warm_start == RunResult.load(unbroken).warm_start
    assert stop.epoch_ends + later.epoch_ends == list(range(4, 41, 4))


def test_an_interrupted_train_says_how_to_go_on(quick, trained):
    callback = "+callbacks.stop={_target_:test_python_interface.Stop,step:5}"
    arguments = list(sys.argv)
    with pytest.raises(KeyboardInterrupt, match=r"nearkin\.train\(\['resume=run', '\+callbacks"):
        package.train([*quick["execution_stage1"], callback, "output_dir=run"])
    assert sys.argv == arguments
    assert model_bytes(package.train(["resume=run", callback]).final) == model_bytes(
        trained("execution_stage1") / "final"
    )


def test_a_resumed_run_logs_at_the_steps_of_an_unbroken_one(build):
    settings = {"max_steps": 14, "val_check_interval": 6, "log_every_n_steps": 3}
    for step in (3, 4, 5):  # at an epoch's end, within an epoch, and at a validation
        with pytest.raises(KeyboardInterrupt):
            package.fit(*build("execution_stage1")[:2], "run", resume=True, callbacks=[Stop(step)], **settings)
    resumed = package.fit(*build("execution_stage1")[:2], "run", resume=True, **settings)
    assert resumed.run.metrics() == package.fit(*build("execution_stage1")[:2], "whole", **settings).run.metrics()


def test_the_callers_trainer_settings_are_used(build):
    kept, logger = ModelCheckpoint("kept", monitor="dev/f1", mode="max"), CSVLogger("logs")
    settings = {"callbacks": kept, "logger": logger, "num_sanity_val_steps": 1, "inference_mode": True}
    result = package.fit(*build("execution_stage2")[:2], "run", **settings, **QUICK)
    assert float(kept.best_model_score) == pytest.approx(result.best) and result.run.curve("dev/f1")[0] == [0, 20, 40]
    assert "dev/f1" in Path(logger.log_dir, "metrics.csv").read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_epoch": 2}, "no setting trainer.max_epoch"),
        ({"max_epochs": 2, "max_steps": 3}, "both given"),
        ({"gate": {"needs": "interval"}}, "require, significance"),
        ({"gate": {"require": "luck"}}, "gain, interval"),
    ],
)
def test_a_wrong_keyword_is_refused_and_leaves_nothing(build, settings, message):
    with pytest.raises(InputError, match=message):
        package.fit(*build("execution_stage1")[:2], "run", **settings)
    assert not Path("run").exists()


def test_fit_runs_outside_the_main_thread_and_gives_back_torchs_threads(build):
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(package.fit, *build("execution_stage1")[:2], "run", **QUICK).result().shipped
    assert torch.get_num_threads() == 1


def test_a_sweep_gives_its_jobs_best_first(quick):
    sweep = package.train(["-m", *quick["execution_stage1"], "task.lr=0,3e-3", "output_dir=sweep"])
    assert [(name, run.shipped) for name, run in sweep.runs.items()] == [("task.lr=0.003", True), ("task.lr=0", False)]


@pytest.mark.parametrize(
    ("kind", "message"), [(PlanDataModule, "train="), (ConversationDataModule, "no such database")]
)
def test_a_file_in_the_wrong_place_is_never_taken_for_no_file(kind, message):
    with pytest.raises(InputError, match=message):
        kind("mine.jsonl").load()


def test_data_that_a_constructor_is_given_is_not_stored_as_a_setting():
    class InMemory(package.StepDataModule):
        def __init__(self, texts, column, **common):
            super().__init__(**common)

    assert InMemory(["private"] * 1000, "a", batch_size=4).constructor_arguments == {"column": "a", "batch_size": 4}


def test_a_plain_fit_after_a_gated_run_has_dropout(build):
    task, data, _ = build("execution_stage1")
    package.fit(task, data, "run", max_steps=1)
    assert not task.model.training
    Trainer(max_steps=1, logger=False, enable_checkpointing=False).fit(task, datamodule=data)
    assert task.model.encoder.training
