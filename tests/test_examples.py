"""A user's own loss, encoder, callback and optimiser each take one class or one YAML file."""

import shutil
from pathlib import Path

import pytest
from safetensors.torch import load_file
from stand_ins import toy_pairs, write_rows

from nearkin import RunFolder
from nearkin.storage.weights import read_checkpoint

EXAMPLES = Path(__file__).parents[1] / "examples"
PARTS = ["--config-dir", EXAMPLES / "parts", "output_dir=run"]


@pytest.fixture
def retrieval(tmp_path):
    rows = [{"question": first, "passage": second} for first, second in toy_pairs(400)]
    settings = ["task=retrieval", "encoder=hashed_words", f"data.train={write_rows(tmp_path / 'rows.jsonl', rows)}"]
    return [*settings, "task.lr=0.1", "trainer.max_epochs=4", "output_dir=run"]


@pytest.mark.parametrize("task", ["jisr_align", "execution_stage2", "ircp"])
def test_a_loss(nearkin, quick, task):
    outcome = nearkin("train", *quick[task], "loss=sigmoid", "gate.significance=null", *PARTS)
    losses = RunFolder("run").curve("loss/label_matrix" if task == "ircp" else "loss")[1]
    assert outcome.status in (0, 1) and sum(losses[-10:]) < sum(losses[:10]), outcome.err


def test_a_callback_and_an_optimiser(nearkin, quick):
    parts = ["callbacks=gradient_norm", "optimizer=rmsprop", *PARTS]
    outcome = nearkin("train", *quick["execution_stage1"], "gate.require=gain", *parts)
    assert outcome.status == 0, outcome.err
    steps, norms = RunFolder("run").curve("gradient_norm")
    assert steps == list(range(1, 41)) and min(norms) > 0
    (stored,) = read_checkpoint(RunFolder("run").last_checkpoint)["optimizer_states"]
    assert [(group["alpha"], group["lr"]) for group in stored["param_groups"]] == [(0.9, 3e-3)] * 2


@pytest.mark.parametrize("loss", ["info_nce", "cosine", "triplet"])
def test_an_encoder_with_any_loss(nearkin, retrieval, loss):
    outcome = nearkin("train", *retrieval, f"loss={loss}", "--config-dir", EXAMPLES / "retrieval")
    assert outcome.status == 0, outcome.err
    run = RunFolder("run")
    assert run.result()["best"] > 2 * run.result()["warm_start"]
    assert load_file(run.final / "model.safetensors")["table.weight"].shape == (20_000, 64)


def test_an_encoder_that_could_not_be_shipped_is_refused_before_training(nearkin, retrieval):
    mine = shutil.copytree(EXAMPLES / "retrieval", "mine")
    Path(mine, "unsaved.py").write_text(Path(mine, "hashed_words.py").read_text().replace("def save", "def store"))
    outcome = nearkin("train", *retrieval, "encoder._target_=unsaved.HashedWords", "--config-dir", mine)
    assert outcome.status == 2 and "has no save method" in outcome.err and "Warm start" not in outcome.err
