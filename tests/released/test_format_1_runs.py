"""The first release's runs, sweeps and calibrated detectors go on as they would have in that release."""

import json
import shutil
from functools import partial
from pathlib import Path

import pandas
import pytest
import torch
import yaml
from frozen_runs import copy_runs
from safetensors.torch import load_file
from stand_ins import TASKS

from nearkin import Detector
from nearkin.config.objects import instantiated
from nearkin.detection.model import new_encoder
from nearkin.runs.building import Builder
from nearkin.runs.record import Record
from nearkin.storage.run_folder import RunFolder
from nearkin.storage.weights import read_checkpoint
from nearkin.tasks import ExecutionStage1

STORED = Path(__file__).parents[1] / "format_1_runs"
FORMAT_2 = STORED.with_name("format_2_runs")
EXPECTED = json.loads((STORED / "expected/figures.json").read_text())


@pytest.fixture(autouse=True)
def working_copy(tmp_path):
    copy_runs(STORED, tmp_path)


def assert_same_weights(run, expected_file):
    """Another processor rounds differently. A changed rate, batch or dropout mask moves weights by 1e-2."""
    weights, expected = read_checkpoint(run.last_checkpoint)["state_dict"], load_file(expected_file)
    if expected_file.stem == "execution_stage1":
        # VICReg ignores a shift of all vectors, so this bias's gradient is rounding alone, which Adam turns into steps.
        del weights["model.encoder.project.bias"], expected["model.encoder.project.bias"]
    torch.testing.assert_close(weights, expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("task", TASKS)
def test_a_stopped_run_resumes_to_the_first_releases_weights(nearkin, task):
    run = RunFolder(f"stopped/{task}")
    outcome = nearkin("train", f"resume={run.path}")
    assert outcome.status == 0 and "Resuming from step 9 of 24" in outcome.err, outcome.err
    assert_same_weights(run, STORED / f"expected/{task}.safetensors")
    assert {name: run.result()[name] for name in EXPECTED[task]} == pytest.approx(EXPECTED[task], abs=5e-3)


@pytest.mark.parametrize("task", TASKS)
def test_a_stopped_run_of_format_2_resumes_to_its_releases_weights(nearkin, task, tmp_path):
    run = RunFolder(shutil.copytree(FORMAT_2 / "stopped" / task, tmp_path / "second"))
    run.config_file.write_text(run.config_file.read_text().replace("{stored}", str(tmp_path)))
    expected = json.loads((FORMAT_2 / "expected/figures.json").read_text())[task]
    assert f"Resuming from step {expected['stopped_at']} of 24" in nearkin("train", f"resume={run.path}").err
    assert_same_weights(run, FORMAT_2 / f"expected/{task}.safetensors")
    assert {name: run.result()[name] for name in expected["result"]} == pytest.approx(expected["result"], abs=5e-3)


def test_an_old_run_of_a_users_config_keeps_the_old_constructors_defaults(nearkin):
    """Its config names a built-in class, and leaves out keys whose default in that class has since changed."""
    values = RunFolder("stopped/execution_stage2").settings()
    del values["task"]["call_weight"], values["task"]["lr_floor"]
    tasks = [Builder(Record(values, {}, {"defaults": version}), instantiated).task() for version in (1, 4, 5)]
    assert [(task.call_weight, task.lr_floor) for task in tasks] == [(1.0, 0.0), (10.0, 0.1), (None, 0.1)]


@pytest.mark.parametrize("setting", ["optimizer=sgd", "optimizer.eps=1e-3", "+task.betas=[0.5,0.5]"])
def test_an_old_run_keeps_its_optimiser(nearkin, setting):
    outcome = nearkin("train", "resume=stopped/execution_stage1", setting)
    assert outcome.status == 2 and "cannot change" in outcome.err


def test_an_old_record_is_read_as_one_of_today(nearkin):
    stage_2, ircp = (RunFolder(f"stopped/{task}") for task in ("execution_stage2", "ircp"))
    assert "nearkin.plans" in stage_2.config_file.read_text() and "losses:" in ircp.config_file.read_text()
    assert Record.read(stage_2).values["encoder"]["_target_"] == "nearkin.detection.model.new_encoder"
    assert "losses" not in Record.read(ircp).values["data"]


def test_an_old_checkpoint_loads_in_plain_lightning():
    encoder = partial(new_encoder, width=8, size=4)
    path = STORED / "stopped/execution_stage1/checkpoints/last.ckpt"
    weights = ExecutionStage1.load_from_checkpoint(path, encoder=encoder).state_dict()
    stored = read_checkpoint(path)["state_dict"]
    torch.testing.assert_close({name: weights[name] for name in stored}, stored)


def test_a_finished_sweep_is_accepted_and_left_as_it_is(nearkin):
    results = {file: file.read_bytes() for file in Path("sweep").glob("*/result.json")}
    before = pandas.read_csv("sweep/summary.csv")
    outcome = nearkin("train", *EXPECTED["sweep_command"])
    assert outcome.status == 0 and outcome.err.count("has finished already") == 2, outcome.err
    after, of_trained = pandas.read_csv("sweep/summary.csv"), ["mean", "spread"]
    assert after.drop(columns=of_trained).equals(before.drop(columns=of_trained))
    assert after["mean"][0] == pytest.approx((-0.072727 - 0.420779) / 2, abs=1e-6)  # training harmed the second seed
    assert {file: file.read_bytes() for file in results} == results


def test_a_calibrated_detector():
    detector, expected = Detector.load(STORED / "calibrated_detector"), EXPECTED["calibrated_detector"]
    verdicts = [detector.score(json.loads(line)) for line in (STORED / "traces.jsonl").read_text().splitlines()[:12]]
    assert detector.calibrated and detector.threshold == expected["threshold"]
    assert [verdict.energy for verdict in verdicts] == pytest.approx(expected["energies"], abs=1e-4)


def test_a_job_that_joins_an_old_sweep_has_its_defaults(nearkin):
    command = [f"{each},7" if each.startswith("seed=") else each for each in EXPECTED["sweep_command"]]
    assert nearkin("train", *command).status == 0
    run = RunFolder("sweep/seed=7")
    stored = yaml.safe_load(run.config_file.read_text())
    assert run.uses()["defaults"] == 1
    assert stored["encoder"]["freeze_token_table"] is None and stored["gate"]["significance"] is None


def test_an_old_run_cannot_take_a_new_default(nearkin):
    outcome = nearkin("train", "resume=stopped/ircp", "encoder.own_prompt=true")
    assert outcome.status == 2 and "encoder.own_prompt cannot change" in outcome.err
