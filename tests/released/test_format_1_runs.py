"""The first release's runs, sweeps and calibrated detectors go on as they would have in that release."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file
from stand_ins import TASKS

from nearkin import Detector
from nearkin.storage.run_folder import RunFolder
from nearkin.training.checkpoints import read_checkpoint

STORED = Path(__file__).parents[1] / "format_1_runs"
EXPECTED = json.loads((STORED / "expected/figures.json").read_text())


@pytest.fixture(autouse=True)
def working_copy(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    for file in (*tmp_path.rglob("config.yaml"), *tmp_path.rglob("nearkin.json")):
        file.write_text(file.read_text().replace("{stored}", str(tmp_path)))


@pytest.mark.parametrize("task", TASKS)
def test_a_stopped_run_resumes_to_the_first_releases_weights(nearkin, task):
    run = RunFolder(f"stopped/{task}")
    outcome = nearkin("train", f"resume={run.path}")
    assert outcome.status == 0 and "Resuming from step 9 of 24" in outcome.err, outcome.err
    # Another processor rounds differently. A changed rate, batch or dropout mask moves weights by 1e-2.
    torch.testing.assert_close(
        read_checkpoint(run.last_checkpoint)["state_dict"],
        load_file(STORED / f"expected/{task}.safetensors"),
        atol=1e-3,
        rtol=0,
    )
    assert {name: run.result()[name] for name in EXPECTED[task]} == pytest.approx(EXPECTED[task], abs=5e-3)


def test_a_finished_sweep_is_accepted_and_left_as_it_is(nearkin):
    results = {file: file.read_bytes() for file in Path("sweep").glob("*/result.json")}
    summary = Path("sweep/summary.csv").read_text()
    outcome = nearkin("train", *EXPECTED["sweep_command"])
    assert outcome.status == 0 and outcome.err.count("has finished already") == 2, outcome.err
    assert Path("sweep/summary.csv").read_text() == summary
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
