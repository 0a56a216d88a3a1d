"""An exported Jisr model serves as its card says, and aligns as it did when it was selected."""

import json

import pytest
import stand_ins
import torch
from sentence_transformers import SentenceTransformer

from nearkin import Aligner, RunResult, fit
from nearkin.encoders import TextEncoder
from nearkin.losses import TokenMatchLoss
from nearkin.metrics.retrieval import retrieval_scores
from nearkin.tasks import JisrTask

ARABIC, ENGLISH = map(list, zip(*stand_ins.toy_pairs(40, seed=5), strict=True))


def test_plain_encode_finds_the_translations_that_the_card_does(trained, build):
    result, data = RunResult.load(trained("jisr_align")), build("jisr_align")[1]
    data.setup("validate")
    model = SentenceTransformer(str(result.final))
    assert all(
        each["type"].startswith("sentence_transformers.")
        for each in json.loads((result.final / "modules.json").read_text())
    )
    sides = [model.encode(list(side), convert_to_tensor=True) for side in zip(*data.pairs["dev"], strict=True)]
    assert max(side.mean(0).abs().max() for side in sides) < 1e-4
    served = float(retrieval_scores(*map(torch.nn.functional.normalize, sides))[0].mean())
    assert served == pytest.approx(result.dev["p_at_1"], abs=0.04)
    card = (result.final / "README.md").read_text()
    assert f"is {served:.4f}" in card and "`task.center=batch`" in card and "sample" not in card


@pytest.mark.parametrize("settings", [{}, {"center": "global"}, {"aligner": "spans"}])
def test_the_layer_changes_no_link(trained, settings):
    served, bare = (TextEncoder.load(trained("jisr_align") / "final") for _ in range(2))
    bare.remove_language_layer()
    assert not torch.allclose(served.encode(ARABIC), bare.encode(ARABIC), atol=0.01)
    assert Aligner(served, **settings).align(ARABIC, ENGLISH) == Aligner(bare, **settings).align(ARABIC, ENGLISH)


def test_training_on_stacks_no_layers_and_the_card_has_the_rate_and_the_loss(trained, build, tmp_path):
    task = JisrTask(encoder=TextEncoder(trained("jisr_align") / "final"), lr=0.003)
    assert len(task.encoder.model) == 2
    task, data, _ = build("jisr_align")
    final = fit(task, data, tmp_path / "run", max_steps=40, val_check_interval=40).final
    card = (final / "README.md").read_text()
    assert all(each in card for each in ("`task.lr=0.005`", "`task.temperature=0.05`", "SymmetricInfoNCE"))
    fit(task, data, tmp_path / "again", max_steps=1)
    assert len(SentenceTransformer(str(final))) == 3 and len(task.encoder.model) <= 3


def test_a_card_says_that_its_data_was_a_sample(trained):
    for task in ("execution_stage2", "ircp"):
        assert "model-written sample" in (trained(task) / "final/README.md").read_text()


def test_unit_vectors_stay_unit_vectors(tmp_path):
    encoder = TextEncoder(stand_ins.make_bert(tmp_path, own_head=True))
    encoder.add_language_layer(torch.stack([encoder.encode(side).mean(0) for side in (ARABIC, ENGLISH)]))
    torch.testing.assert_close(encoder.encode(ARABIC).norm(dim=1), torch.ones(40))


def test_the_temperature_and_the_centring_reach_the_token_loss(nearkin, quick, monkeypatch):
    used = []
    monkeypatch.setattr(
        "nearkin.tasks.jisr.TokenMatchLoss", lambda *given: used.append(given) or TokenMatchLoss(*given)
    )
    nearkin("train", *quick["jisr_align"], "trainer.max_steps=1", "task.temperature=0.5", "task.center=none")
    assert used == [(2.0, False)]
