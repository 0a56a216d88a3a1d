"""`nearkin evaluate run`, `nearkin compare`, and extending a finished run."""

import shutil
from pathlib import Path

import pytest
import torch
import yaml
from lightning.pytorch.loggers import CSVLogger
from stand_ins import TASKS
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from nearkin import RunFolder, fit
from nearkin.samples import SAMPLES
from nearkin.storage.weights import read_checkpoint


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.mark.parametrize("task", TASKS)
def test_a_runs_models_get_the_figures_that_it_recorded(nearkin, trained, task):
    run = RunFolder(trained(task))
    before, recorded = contents(run.path), run.result()
    for model, which in ((None, "best"), (run.best_checkpoint, "best"), ("warm-start", "warm_start")):
        (found,) = nearkin("evaluate", "run", run.path, *(["--model", model] if model else []), "--json").rows
        # A coordinate head that has not learnt is not scored.
        expected = {
            name: value for name, value in recorded["dev"][which].items() if which == "best" or "coord" not in name
        }
        assert found["dev"] == pytest.approx(expected, abs=1e-4)
        assert which != "best" or found["test"] == pytest.approx(recorded["test"], abs=1e-4)
    assert contents(run.path) == before


def test_another_model_and_other_data(nearkin, trained, bert):
    run = RunFolder(trained("jisr_align"))
    (found,) = nearkin("evaluate", "run", run.path, "--model", bert, "--json").rows
    assert found["dev"]["f1"] == pytest.approx(run.result()["warm_start"])
    detector, traces = trained("execution_stage2"), SAMPLES / "traces.jsonl"
    (found,) = nearkin("evaluate", "run", detector, f"data.test={traces}", "--json").rows
    (expected,) = nearkin("evaluate", "score", traces, "--model", detector / "final", "--json").rows
    assert found["test"]["auroc"] == pytest.approx(expected["auroc"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["encoder.layer=1"], "--model warm-start"),
        (["--model", "none.ckpt"], "no such checkpoint"),
        (["data.tset=x"], "Did you mean data.test"),
        (["--modle", "x"], "no setting"),
    ],
)
def test_what_would_be_ignored_is_refused(nearkin, trained, arguments, message):
    outcome = nearkin("evaluate", "run", trained("jisr_align"), *arguments)
    assert outcome.status == 2 and message in outcome.err, outcome.err


def test_compare_gives_the_runs_own_gain_against_one_that_learnt_nothing(nearkin, similarity):
    assert nearkin("train", *similarity, "output_dir=learnt").status == 0
    assert nearkin("train", *similarity, "task.lr=0", "trainer.max_steps=1", "output_dir=idle").status == 1
    (found,) = nearkin("compare", "idle", "learnt", "--json").rows
    recorded = RunFolder("learnt").result()
    assert found["settings"] == {"task.lr": [0, 5e-3], "trainer.max_steps": [1, 40]}
    assert found["dev"]["difference"] == pytest.approx(recorded["best"] - recorded["warm_start"])
    assert found["dev"]["interval"] == pytest.approx(recorded["gain_interval"])
    assert "The first is better" in nearkin("compare", "learnt", "idle", similarity[-1]).out


def test_runs_of_two_tasks_are_not_compared(nearkin, trained):
    outcome = nearkin("compare", trained("execution_stage1"), trained("execution_stage2"))
    assert outcome.status == 2 and "different tasks" in outcome.err


def test_an_extended_run_ends_as_a_longer_one_does(nearkin, quick):
    settings = [*quick["execution_stage2"], "task.schedule=constant", "task.warmup=3", "trainer.val_check_interval=5"]
    for steps in (10, 20):
        assert nearkin("train", *settings, f"trainer.max_steps={steps}", f"output_dir={steps}").status in (0, 1)
    before = contents("10")
    outcome = nearkin("train", "resume=10", "output_dir=extended", "trainer.max_steps=20")
    assert "Resuming from step 10 of 20" in outcome.err and contents("10") == before
    extended, longer = RunFolder("extended"), RunFolder("20")
    weights = [read_checkpoint(run.last_checkpoint)["state_dict"] for run in (extended, longer)]
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    assert extended.result()["dev"] == longer.result()["dev"] and extended.curve("loss") == longer.curve("loss")
    for setting, message in (("task.lr=0.5", "cannot change"), ("trainer.max_steps=10", "whole new length")):
        assert message in nearkin("train", "resume=10", "output_dir=refused", setting).err
        assert not Path("refused").exists()


def test_a_python_run_is_extended_at_the_new_schedules_rate_and_scored(nearkin, build):
    task, data, _ = build("jisr_align")
    first = fit(task, data, "first", max_steps=10, val_check_interval=10)
    second = fit(task, data, "second", resume="first", max_steps=20, val_check_interval=10)
    assert second.warm_start == first.warm_start and second.run.curve("lr")[1][10] > 0.4 * task.lr
    shutil.rmtree("first")
    (found,) = nearkin("evaluate", "run", "second", "--model", second.run.best_checkpoint, "--json").rows
    assert found["dev"] == pytest.approx(second.dev)


def test_loggers_get_the_whole_config(nearkin, quick):
    more = f"+trainer.logger={{_target_:{CSVLogger.__module__}.CSVLogger,save_dir:more}}"
    assert nearkin("train", *quick["execution_stage1"], "logger=tensorboard", more, "output_dir=run").status == 0
    config = yaml.safe_load(RunFolder("run").config_file.read_text())
    assert yaml.safe_load(next(Path("more").rglob("hparams.yaml")).read_text()) == config
    events = EventAccumulator("run/tensorboard").Reload()
    assert b"data/batch_size" in events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
