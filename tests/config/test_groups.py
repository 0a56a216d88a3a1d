"""Single runs go through Hydra's own entry, with the groups that its users expect."""

import os
import shlex
import signal
from pathlib import Path

import pytest
import yaml
from hydra import compose, initialize_config_dir
from lightning import Callback
from omegaconf import OmegaConf

import nearkin as package
from nearkin import RunFolder
from nearkin.defaults import defaults_of
from nearkin.training.signals import StopSignals

CONF = Path(__file__).parents[2] / "conf"


class StopOnce(Callback):
    def on_train_batch_start(self, trainer, task, batch, index):
        if trainer.global_step == 2:
            os.kill(os.getpid(), signal.SIGTERM)


def test_hydras_resolver_names_the_run_folder(nearkin, quick):
    settings = [*quick["execution_stage1"], "+note=${hydra:runtime.output_dir}/${hydra:runtime.choices.task}"]
    assert nearkin("train", *settings, "output_dir=run").status == 0
    assert yaml.safe_load(RunFolder("run").config_file.read_text())["note"] == f"{Path.cwd()}/run/execution_stage1"
    assert [path.name for path in Path.cwd().iterdir()] == ["run"]


def test_hydras_run_dir_is_an_output_dir(nearkin, quick):
    assert nearkin("train", *quick["execution_stage1"], "hydra.run.dir=there").status == 0
    assert RunFolder("there").final.exists()


def test_a_primary_config_of_ones_own(nearkin):
    Path("mine").mkdir()
    defaults = "defaults: [config, {override task: execution_stage1}, _self_]"
    Path("mine/short.yaml").write_text(f"{defaults}\ntrainer: {{max_steps: 7}}\n")
    flags = ["--config-dir", "mine", "--config-name", "short"]
    assert nearkin("train", *flags, "output_dir=run").status == 0 and RunFolder("run").result()["steps"] == 7
    assert "Did you mean task.lr" in nearkin("train", *flags, "task.lrr=1").err


@pytest.mark.parametrize(
    "callback",
    ["+trainer.callbacks=[{_target_:test_groups.StopOnce}]", "+callbacks.mine._target_=test_groups.StopOnce"],
)
def test_the_printed_command_resumes_a_run_with_a_callback(nearkin, quick, monkeypatch, callback):
    advice = []

    def leave(signals, number):
        advice.append(signals.advice)
        raise SystemExit(128 + number)

    monkeypatch.setattr(StopSignals, "exit", leave)  # the real one would end this process
    assert nearkin("train", *quick["execution_stage1"], callback, "output_dir=my run").status == 143
    outcome = nearkin(*shlex.split(advice[0].removeprefix("Continue with: nearkin ")))
    assert outcome.status == 0 and "Resuming from step 3" in outcome.err, outcome.err


def test_early_stopping_ends_a_run_that_is_still_judged(nearkin, quick):
    settings = ["callbacks=early_stopping", "callbacks.early_stopping.min_delta=1000", "trainer.val_check_interval=3"]
    settings.append("gate.require=gain")
    assert nearkin("train", *quick["execution_stage1"], *settings, "output_dir=run").status == 0
    assert RunFolder("run").result()["steps"] == 12


@pytest.mark.parametrize(("choice", "steps"), [("default", 2), ("overfit", 50), ("limit", 10), ("profiler", 20)])
def test_each_debug_choice_runs_and_never_ships(nearkin, choice, steps):
    outcome = nearkin("train", "task=execution_stage1", f"debug={choice}", "output_dir=run")
    assert outcome.status == 1 and "debug run" in outcome.out, outcome.err
    assert RunFolder("run").result()["steps"] == steps
    assert Path("run/fit-profile.txt").exists() == (choice == "profiler")


def test_a_length_in_both_steps_and_epochs_gets_a_warning(nearkin, quick):
    assert "max_epochs has no effect" in nearkin("train", *quick["execution_stage1"], "trainer.max_epochs=1").err


def test_a_caller_that_uses_hydra_itself_keeps_its_state(quick, tmp_path):
    (tmp_path / "own.yaml").write_text("answer: 42\n")
    with initialize_config_dir(str(tmp_path), version_base="1.3"):
        assert package.train([*quick["execution_stage1"], f"output_dir={tmp_path / 'run'}"]).shipped
        assert compose("own").answer == 42


@pytest.mark.parametrize("group", ["task", "data", "loss", "optimizer"])
def test_constructors_and_hydra_read_the_same_defaults(group):
    """They use different YAML loaders, of which one takes 1e-4 for text."""
    for file in (CONF / group).glob("*.yaml"):
        assert defaults_of(f"{group}/{file.stem}") == OmegaConf.to_container(OmegaConf.load(file))
