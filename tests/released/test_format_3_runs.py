"""What e0b45fb stored opens whole, and its stopped runs go on with the recipe that they began with."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from frozen_runs import copy_runs
from safetensors.torch import load_file

from nearkin import Detector, RunFolder, RunResult, SentenceTransformerICP, datamodules, fit, tasks
from nearkin.alignment.link_model import LinkModel
from nearkin.conversations.database import read_messages
from nearkin.detection.model import new_encoder
from nearkin.encoders import TextEncoder
from nearkin.losses import Matryoshka, SymmetricInfoNCE
from nearkin.runs.building import pin_defaults
from nearkin.runs.record import Record
from nearkin.storage.weights import read_checkpoint

TESTS = Path(__file__).parents[1]
STORED = TESTS / "format_3_runs"
EXPECTED = json.loads((STORED / "expected/figures.json").read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def working_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_runs(STORED, tmp_path)


def assert_ends_as_in_its_release(name):
    result, expected = RunResult.load(f"stopped/{name}"), load_file(STORED / f"expected/{name}.safetensors")
    weights = read_checkpoint(result.run.last_checkpoint)["state_dict"]
    if "stage1" in name:  # VICReg gives this bias a gradient of rounding alone, which Adam turns into steps
        del weights["model.encoder.project.bias"], expected["model.encoder.project.bias"]
    torch.testing.assert_close(weights, expected, atol=1e-3, rtol=0)
    figures = EXPECTED[name]["result"]
    assert {key: getattr(result, key) for key in figures} == pytest.approx(figures, abs=5e-3)


@pytest.mark.parametrize(
    "name", ["jisr_align", "execution_stage1", "execution_stage2", "ircp", "link_model", "similarity"]
)
def test_a_stopped_run(nearkin, name):
    own = ["--config-dir", TESTS.parent / "examples/similarity"] if name == "similarity" else []
    outcome = nearkin("train", f"resume=stopped/{name}", *own)
    assert "Resuming from step 9 of 24" in outcome.err, outcome.err
    assert_ends_as_in_its_release(name)


def as_first_built(name):
    torch.manual_seed(0)
    pairs, traces = Path("pairs.jsonl").absolute(), Path("traces.jsonl").absolute()
    if name == "fit_jisr":
        encoder, loss = TextEncoder(Path("bert").absolute(), max_length=32), Matryoshka(SymmetricInfoNCE(), [4])
        task = tasks.JisrTask(encoder=encoder, loss=loss, lr=0.01, temperature=0.1)
        return task, datamodules.ParallelDataModule(pairs, batch_size=24)
    if name == "fit_stage1":
        task = tasks.ExecutionStage1(partial(new_encoder, width=8, size=16), lr=0.02)
        return task, datamodules.PlanDataModule(classes="benign", train=traces, batch_size=8)
    task = tasks.ExecutionStage2(encoder=partial(new_encoder, width=8, size=4))
    return task, datamodules.PlanDataModule(train=traces, dev=traces, batch_size=8)


@pytest.mark.parametrize("name", ["fit_jisr", "fit_stage1", "fit_stage2"])
def test_a_stopped_run_of_fit(name):
    settings = {"max_steps": 24, "val_check_interval": 6, "precision": "32-true", "enable_progress_bar": False}
    fit(*as_first_built(name), f"stopped/{name}", resume=True, **settings)
    assert_ends_as_in_its_release(name)


@pytest.mark.parametrize("name", ["execution_stage1", "execution_stage2", "link_model"])
def test_a_finished_run_is_scored_as_it_was(nearkin, name):
    (scored,) = nearkin("evaluate", "run", f"finished/{name}", "--json").rows
    assert scored["dev"] == pytest.approx(EXPECTED[name]["dev"], abs=5e-3)


def test_a_run_of_fit_is_scored_at_its_matryoshka_sizes(nearkin):
    (scored,) = nearkin("evaluate", "run", "finished/fit_jisr", "--json").rows
    assert "f1@4" in scored["dev"] and scored["dev"] == pytest.approx(EXPECTED["fit_jisr"]["dev"], abs=5e-3)


def test_an_old_run_keeps_the_published_weight_of_vicregs_covariance():
    task, _ = as_first_built("fit_stage1")
    pin_defaults(Record.read(RunFolder("stopped/fit_stage1")), *task.modules())
    assert task.loss.covariance == 1


def test_a_job_that_joins_the_sweep_has_its_recipe(nearkin):
    outcome = nearkin("train", *(f"{each},7" if "seed=" in each else each for each in EXPECTED["sweep_command"]))
    assert outcome.err.count("has finished already") == 2, outcome.err
    old, new = (yaml.safe_load(Path(f"sweep/seed={seed}/config.yaml").read_text()) for seed in (0, 7))
    assert new["gate"] == old["gate"] and new["task"] == old["task"] | {"metric": None, "must_not_fall": None}


def test_the_models_and_the_database():
    texts = EXPECTED["texts"]
    vectors = TextEncoder.load("models/jisr_align").encode(texts, "ar")
    np.testing.assert_allclose(vectors, EXPECTED["text_vectors"], atol=1e-5)
    vectors = SentenceTransformerICP.load("models/ircp").encode(texts)
    np.testing.assert_allclose(vectors, EXPECTED["conversation_vectors"], atol=1e-5)
    detector, lines = Detector.load("finished/execution_stage2/final"), Path("traces.jsonl").read_text().splitlines()
    energies = [detector.score(json.loads(line)).energy for line in lines[:8]]
    assert energies == pytest.approx(EXPECTED["energies"], abs=1e-4)
    stored = read_checkpoint(Path("finished/link_model/checkpoints/best.ckpt"))["state_dict"]
    assert torch.equal(LinkModel.load(Path("finished/link_model/final")).linear.weight, stored["model.linear.weight"])
    assert read_messages(Path("chats.db")).fingerprint() == EXPECTED["database"]
