"""Runs that stored no rows' scores, and that knew only one `jisr`."""

import json
import sqlite3
from pathlib import Path

import pytest
import torch
from frozen_runs import copy_runs
from safetensors.torch import load_file

from nearkin import RunFolder, RunResult, reports
from nearkin.conversations.database import z_encoder
from nearkin.storage.migrations import current_manifest
from nearkin.storage.weights import read_checkpoint

TESTS = Path(__file__).parents[1]
STORED = TESTS / "format_4_runs"
EXPECTED = json.loads((STORED / "expected/figures.json").read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def working_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_runs(STORED, tmp_path)


@pytest.mark.parametrize("name", ["execution_stage2", "from_jisr"])
def test_a_stopped_run(nearkin, name):
    outcome = nearkin("train", f"resume=stopped/{name}")
    assert "Resuming from step 9 of 24" in outcome.err, outcome.err
    result, figures = RunResult.load(f"stopped/{name}"), EXPECTED[name]["result"]
    weights = read_checkpoint(result.run.last_checkpoint)["state_dict"]
    torch.testing.assert_close(weights, load_file(STORED / f"expected/{name}.safetensors"), atol=1e-3, rtol=0)
    assert {key: getattr(result, key) for key in figures} == pytest.approx(figures, abs=5e-3)


def test_the_sweep_is_ranked_by_its_curves_and_a_new_seed_joins_it(nearkin):
    (found,) = nearkin("compare", "sweep", "--json").rows
    for row in found["settings"]:
        curves = [RunFolder(f"sweep/seed={seed},task.lr={row['task.lr']}").curve("dev/f1")[1] for seed in (0, 1)]
        assert row["dev"] == pytest.approx(sum(max(curve[1:]) for curve in curves) / 2)
    assert "cover the seeds alone" in found["findings"][-1]
    nearkin("train", *(f"{each},2" if each.startswith("seed=") else each for each in EXPECTED["sweep_command"]))
    (found,) = nearkin("compare", "sweep", "--json").rows
    assert [row["seeds"] for row in found["settings"]] == [3, 3]
    assert list(found["settings"][0])[:2] == ["task.lr", "seeds"]


def test_its_energies_are_plotted():
    run = RunFolder("sweep/seed=0,task.lr=0.02")
    assert "Only the weights of step 0" in reports.shown_weights(run)
    for plot in (reports.plot_gap, reports.plot_domains, reports.plot_roc):
        assert plot(run).axes[0].has_data()


def test_a_stored_name_without_a_version_is_the_first_jisr():
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE settings AS SELECT 'z_encoder' AS name, 'jisr' AS value")
    assert z_encoder(connection) == "jisr-v1"
    assert current_manifest({"kind": "text encoder", "icp": {"model_name": "jisr"}})["icp"]["model_name"] == "jisr-v1"
    assert current_manifest({"kind": "link model", "fitted_on": {"name": "jisr"}})["fitted_on"]["name"] == "jisr-v1"
