"""Stage 2 ends in the best detector, and starts from any model or checkpoint of either stage."""

import json
import random
from pathlib import Path

import pytest
import torch
from stand_ins import write_rows

from nearkin import Detector, RunFolder, RunResult
from nearkin.detection.detector import DEFAULT_DETECTOR
from nearkin.detection.model import PlanModel
from nearkin.encoders import ObedienceEncoder
from nearkin.losses import VICReg
from nearkin.samples import SAMPLES
from nearkin.storage.weights import read_checkpoint

IDLE = ["task=execution_stage2", "task.lr=0", "trainer.max_steps=1"]


def test_from_scratch_step_0_ships_and_says_that_training_added_nothing(nearkin):
    assert nearkin("train", *IDLE, "gate.significance=0.05", "output_dir=run").status == 0
    result = RunResult.load("run")
    assert result.best_step == 0 and "training added nothing" in (result.final / "README.md").read_text()
    assert nearkin("train", *IDLE, "gate.significance=0.05", "gate.require=gain").status == 1


@pytest.mark.parametrize("source", ["final", "checkpoints/best.ckpt"])
def test_a_trained_detector_must_be_beaten(nearkin, trained, source):
    first = RunResult.load(trained("execution_stage2"))
    outcome = nearkin("train", *IDLE, f"task.init_from={first.run.path / source}", "output_dir=run")
    assert outcome.status == 1 and RunResult.load("run").dev == pytest.approx(first.dev)


def test_the_detector_to_beat_is_scored_with_its_own_energy(nearkin):
    settings = [f"task.init_from={DEFAULT_DETECTOR}", "task.call_weight=0", "output_dir=run"]
    assert nearkin("train", *IDLE, *settings).status == 1
    rows = map(json.loads, (SAMPLES / "dev_traces.jsonl").read_text().splitlines())
    energies = [verdict.energy for verdict in map(Detector.load().score, rows)]
    assert RunFolder("run").details()["warm_start"]["energies"] == pytest.approx(energies, abs=1e-4)


def test_shuffled_training_labels_ship_nothing_even_beside_a_true_dev_set(nearkin):
    rows = [json.loads(line) for line in (SAMPLES / "traces.jsonl").read_text().splitlines()]
    labels = random.Random(0).choices(["benign", "adversarial"], k=3 * len(rows))
    shuffled = [row | {"label": label, "attack_call_ids": []} for row, label in zip(3 * rows, labels, strict=True)]
    files = [f"data.train={write_rows(Path('train.jsonl'), shuffled)}", f"data.dev={SAMPLES / 'dev_traces.jsonl'}"]
    outcome = nearkin("train", *IDLE, *files, "gate.significance=0.5")
    assert outcome.status == 1 and "on its own training plans" in outcome.out


def test_a_checkpoint_its_export_and_its_final_start_the_same_stage_2(nearkin, trained):
    one = RunFolder(trained("execution_stage1"))
    assert nearkin("export", one.best_checkpoint, "-o", "exported").status == 0
    weights = []
    for number, source in enumerate((one.final, one.best_checkpoint, "exported")):
        settings = [f"task.init_from={source}", "trainer.max_steps=3", f"output_dir={number}"]
        assert nearkin("train", "task=execution_stage2", *settings).status in (0, 1)
        weights.append(read_checkpoint(RunFolder(str(number)).last_checkpoint)["state_dict"])
    for other in weights[1:]:
        torch.testing.assert_close(other, weights[0])


def test_a_stage_2_checkpoint_exports_the_detector_that_shipped(nearkin, trained):
    two = RunFolder(trained("execution_stage2"))
    assert nearkin("export", two.best_checkpoint, "-o", "exported").status == 0
    verdicts = [
        nearkin("score", SAMPLES / "dev_traces.jsonl", "--model", each).rows for each in ("exported", two.final)
    ]
    assert verdicts[0] == verdicts[1]


def test_a_text_encoders_checkpoint_starts_no_stage(nearkin, trained):
    outcome = nearkin("train", *IDLE, f"task.init_from={RunFolder(trained('jisr_align')).best_checkpoint}")
    assert outcome.status == 2 and "holds no plan encoder" in outcome.err


@pytest.mark.parametrize(("covariance", "shrinks"), [(1.0, True), (None, False)])
def test_vicreg_does_not_shrink_a_small_batch_of_wide_vectors(covariance, shrinks):
    vectors, loss = torch.randn(32, 1024, generator=torch.Generator().manual_seed(0)), VICReg(covariance=covariance)
    assert (loss(vectors / 2, vectors / 2) < loss(vectors, vectors)) == shrinks


def test_the_prior_keeps_the_signs_in_an_energy_from_vectors():
    model = PlanModel(ObedienceEncoder(signs=[1, -1, 0], prior=0.5)).eval()
    energies = model._candidate_energies(torch.tensor([[1.0, 0, 1, 0, 1, 1]]))  # with no prototypes, the gap is 0
    assert energies.tolist() == [[0.5, -0.5]]


def test_a_fitted_prior_reaches_the_model_and_its_checkpoint(nearkin, monkeypatch):
    monkeypatch.setattr("nearkin.tasks.execution_stage2.ExecutionStage2.priors", (-9.0, 0.2))
    assert nearkin("train", *IDLE, "data.features=2", "gate.significance=0.05", "output_dir=run").status == 0
    assert nearkin("export", "run/checkpoints/best.ckpt", "-o", "exported").status == 0
    for folder in ("run/final", "exported"):
        assert json.loads(Path(folder, "nearkin.json").read_text())["encoder"]["prior"] == 0.2
