import numpy as np
import pytest
import stand_ins
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import losses as peer

from nearkin import InputError, RunFolder, RunResult
from nearkin.encoders.centring import centre
from nearkin.losses import (
    Combined,
    CoSENTLoss,
    LabelledPairs,
    LabelMatrix,
    Matryoshka,
    Pairs,
    PearsonLoss,
    SymmetricInfoNCE,
    TripletLoss,
    Triplets,
    apply_loss,
)
from nearkin.metrics.retrieval import retrieval_scores

FIRST, SECOND, THIRD = torch.randn(3, 8, 8, generator=torch.Generator().manual_seed(0))
LABELS = torch.tensor([0.0, 1, 1, 2, 3.5, 3.5, 4, 5])


def test_cosent_is_the_loss_of_sentence_transformers():
    expected = peer.CoSENTLoss(None).compute_loss_from_embeddings([FIRST, SECOND], LABELS)
    torch.testing.assert_close(apply_loss(CoSENTLoss(), LabelledPairs.of(FIRST, SECOND, LABELS)), expected)


def test_cosent_has_a_zero_gradient_where_all_labels_tie():
    cosines = torch.rand(4, requires_grad=True)
    assert torch.autograd.grad(CoSENTLoss()(cosines, torch.ones(4)), cosines)[0].tolist() == [0] * 4


@pytest.mark.parametrize(
    ("loss", "inputs"),
    [
        (SymmetricInfoNCE(), lambda size: Triplets(FIRST[:, :size], SECOND[:, :size], THIRD[:, :size], scale=5.0)),
        (TripletLoss(), lambda size: Pairs(FIRST[:, :size], SECOND[:, :size])),
        (CoSENTLoss(), lambda size: LabelledPairs.of(FIRST[:, :size], SECOND[:, :size], LABELS)),
        (PearsonLoss(), lambda size: LabelMatrix.of(FIRST[:, :size], SECOND[:, :size], THIRD, torch.ones(8, 8))),
    ],
)
def test_matryoshka_is_the_mean_over_the_sizes(loss, inputs):
    expected = sum(apply_loss(loss, inputs(size)) for size in (8, 4, 2)) / 3
    torch.testing.assert_close(apply_loss(Matryoshka(loss, [2, 8, 4]), inputs(8)), expected)


def test_a_task_may_call_matryoshka_as_it_would_the_loss():
    related, loss = torch.eye(8, dtype=torch.bool).roll(1, 0), Matryoshka(SymmetricInfoNCE(), [4])
    expected = apply_loss(loss, Pairs(FIRST, SECOND, scale=3.0, related=related))
    torch.testing.assert_close(loss(FIRST, SECOND, 3.0, related=related), expected)


def test_matryoshka_refuses_what_it_cannot_cut():
    with pytest.raises(InputError, match=r"LabelledPairs\.of"):
        apply_loss(Matryoshka(CoSENTLoss(), [4]), LabelledPairs(LABELS, LABELS))
    with pytest.raises(InputError, match="have 8 entries"):
        Matryoshka(Combined(triplet=TripletLoss()), [16])(FIRST, SECOND)


def test_the_figure_at_a_size_is_that_of_the_served_vectors_cut_to_it(nearkin, quick, tmp_path):
    pairs = list(dict.fromkeys(stand_ins.toy_pairs(60, seed=9)))
    dev = stand_ins.write_rows(tmp_path / "dev.jsonl", [{"ar": ar, "en": en} for ar, en in pairs])
    outcome = nearkin(
        "train", *quick["jisr_align"], f"data.dev_pairs={dev}", "matryoshka.sizes=[16,4]", "output_dir=run"
    )
    assert outcome.status == 0, outcome.err
    figures, served = RunResult.load("run").dev, SentenceTransformer("run/final", truncate_dim=4)
    sides = (centre(served.encode(list(side), convert_to_tensor=True)) for side in zip(*pairs, strict=True))
    assert figures["p_at_1@4"] == pytest.approx(float(retrieval_scores(*sides)[0].mean())) != figures["p_at_1"]
    assert {"f1@16", "f1@4"} <= figures.keys()


def test_ircp_trains_and_reports_at_each_size(nearkin, quick):
    settings = [*quick["ircp"], "loss=[pearson,cosent]", "trainer.max_steps=2"]
    for name, sizes in (("whole", "null"), ("cut", "[4]")):
        assert nearkin("train", *settings, f"matryoshka.sizes={sizes}", f"output_dir={name}").status in (0, 1)
    figures = RunResult.load("cut").dev
    assert figures["spearman@4"] != figures["spearman"]
    for name in ("loss/pearson", "loss/cosent"):
        assert not np.isclose(RunFolder("cut").curve(name)[1][0], RunFolder("whole").curve(name)[1][0])


def test_a_users_task_with_scores_prompts_and_sizes(nearkin, similarity):
    outcome = nearkin(
        "train", *similarity, "matryoshka.sizes=[8]", "encoder.prompts.sentence1='bar '", "output_dir=run"
    )
    assert outcome.status == 0, outcome.err
    figures = RunResult.load("run").dev
    assert 0.5 < figures["spearman@8"] != figures["spearman"]
    assert SentenceTransformer("run/final").prompts["sentence1"] == "bar "


@pytest.mark.parametrize("setting", ["matryoshka.sizes=[4]", "distil.teacher=LaBSE", "data_sets.a.weight=1"])
def test_a_task_without_a_text_encoder_refuses_what_needs_one(nearkin, quick, setting):
    outcome = nearkin("train", *quick["execution_stage1"], setting)
    assert outcome.status == 2 and "train a text encoder" in outcome.err
