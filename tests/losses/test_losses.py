import math

import numpy as np
import pytest
import torch
from scipy.stats import pearsonr

from nearkin.encoders.centring import centre
from nearkin.losses.adversarial_info_nce import AdversarialInfoNCE
from nearkin.losses.attack_calls import AttackCallLoss
from nearkin.losses.contrastive import ContrastiveLoss
from nearkin.losses.cosine import CosineLoss
from nearkin.losses.info_nce import SymmetricInfoNCE
from nearkin.losses.pearson import PearsonLoss
from nearkin.losses.token_match import TokenMatchLoss
from nearkin.losses.triplet import TripletLoss
from nearkin.losses.vicreg import VICReg


def vectors(count, rows=6, size=5):
    return torch.randn(count, rows, size, generator=torch.Generator().manual_seed(rows))


def cosine(first, second):
    return float(first @ second / np.linalg.norm(first.tolist()) / np.linalg.norm(second.tolist()))


def pick(right, logits):
    return math.log(sum(map(math.exp, logits))) - right


@pytest.mark.parametrize(("rows", "scale"), [(2, 1.0), (6, 20.0), (9, 100.0)])
def test_info_nce_leaves_related_pairs_out_of_the_negatives(rows, scale):
    anchors, positives = vectors(2, rows)
    related = torch.eye(rows, dtype=torch.bool)
    related[0, -1] = related[-1, 0] = rows > 2
    terms = [
        pick(
            scale * cosine(one[i], other[i]),
            [scale * cosine(one[i], other[j]) for j in range(rows) if i == j or not related[i, j]],
        )
        for one, other in ((anchors, positives), (positives, anchors))
        for i in range(rows)
    ]
    assert SymmetricInfoNCE()(anchors, positives, scale, related).item() == pytest.approx(np.mean(terms), rel=1e-4)


def test_a_loss_stays_in_fp32_under_autocast():
    anchors, positives = vectors(2)
    with torch.autocast("cpu", torch.bfloat16):
        inside = SymmetricInfoNCE()(anchors, positives, 100.0)
    assert torch.equal(inside, SymmetricInfoNCE()(anchors, positives, 100.0))


def test_centring():
    (rows,) = vectors(1).numpy()
    moved = rows - rows.mean(axis=0)
    np.testing.assert_allclose(centre(torch.tensor(rows)), moved / np.linalg.norm(moved, axis=1)[:, None], atol=1e-6)


def test_stage_2_has_only_adversarial_negatives():
    anchors, views, negatives = vectors(3)
    terms = [
        pick(cosine(a, v) / 0.07, [cosine(a, each) / 0.07 for each in (v, *negatives)])
        for a, v in zip(anchors, views, strict=True)
    ]
    assert AdversarialInfoNCE()(anchors, views, negatives).item() == pytest.approx(np.mean(terms), rel=1e-4)


def test_vicreg():
    first, second = vectors(2) * 0.7
    expected = 25 * ((first - second) ** 2).mean().item()
    for view in (first.numpy(), second.numpy()):
        covariances = np.cov(view.T)
        expected += 25 * np.maximum(1 - np.sqrt(np.diag(covariances) + 1e-4), 0).mean() / 2
        expected += sum(covariances[i, j] ** 2 for i in range(5) for j in range(5) if i != j) / 5
    assert VICReg()(first, second).item() == pytest.approx(expected, rel=1e-5)


def test_call_loss_skips_unlabelled_calls():
    found = AttackCallLoss()(torch.tensor([2.0, -1.0, 5.0]), torch.tensor([1.0, 0.0, -1.0]), torch.tensor([0, 0, 1]), 2)
    np.testing.assert_allclose(found, [[math.log1p(math.exp(-2)) + math.log1p(math.exp(-1)), 2], [0, 0]], rtol=1e-5)


def test_pair_losses():
    cosines, labels = torch.tensor([0.9, 0.7, 0.2, 0.4]), torch.tensor([1.0, 0.0, 0.0, 1.0])
    assert CosineLoss()(cosines, labels).item() == pytest.approx((0.01 + 0.49 + 0.04 + 0.36) / 4)
    assert ContrastiveLoss()(cosines, labels).item() == pytest.approx((0.01 + 0.04 + 0 + 0.36) / 8)
    repeated = [0, 0, 0, 1, 2, 2]
    weighted = PearsonLoss()(cosines, labels, torch.tensor([3.0, 1, 2, 0]))
    assert weighted.item() == pytest.approx(1 - pearsonr(cosines[repeated], labels[repeated])[0], abs=1e-5)


def test_triplet():
    triplets = vectors(3)
    expected = np.mean([max(0.2 - cosine(a, p) + cosine(a, n), 0) for a, p, n in zip(*triplets, strict=True)])
    assert TripletLoss()(*triplets).item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("cosines_a_block", [1, 200, 1 << 22])
def test_the_token_loss_has_the_gradients_of_its_plain_form(cosines_a_block, monkeypatch):
    monkeypatch.setattr("nearkin.losses.token_match._COSINES_A_BLOCK", cosines_a_block)
    torch.manual_seed(cosines_a_block)
    lengths = torch.randint(1, 9, (2, 7))
    tokens = [torch.randn(int(side.sum()), 8, requires_grad=True) for side in lengths]
    sources, targets = (centre(side).split(sizes.tolist()) for side, sizes in zip(tokens, lengths, strict=True))
    matches = [(s @ t.T).amax(0).mean() + (s @ t.T).amax(1).mean() for s in sources for t in targets]
    logits = 10 * torch.stack(matches).view(7, 7)
    plain = -(logits.log_softmax(0).diagonal() + logits.log_softmax(1).diagonal()).mean() / 2
    found, expected = (
        (loss, *torch.autograd.grad(loss, tokens)) for loss in (TokenMatchLoss()(*tokens, *lengths), plain)
    )
    torch.testing.assert_close(found, expected)


def test_the_token_loss_keeps_nothing_that_grows_with_the_square_of_the_tokens():
    kept, lengths = [], torch.full((4,), 250)
    with torch.autograd.graph.saved_tensors_hooks(lambda saved: kept.append(saved.numel()), lambda saved: saved):
        TokenMatchLoss()(*torch.randn(2, 1000, 8, requires_grad=True), lengths, lengths)
    assert max(kept) == 1000 * 8
