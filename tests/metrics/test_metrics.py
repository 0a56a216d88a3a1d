import numpy as np
import pytest
import torch
from scipy.stats import pearsonr, rankdata, spearmanr
from sklearn.metrics import f1_score, roc_auc_score

from nearkin.alignment.gold_sets import construct_documents
from nearkin.encoders.centring import centre
from nearkin.formats.documents.document import Link
from nearkin.metrics.bootstrap import bootstrap_interval
from nearkin.metrics.correlation import pearson, ranks, spearman
from nearkin.metrics.detection import auroc_of, best_threshold, detection_figures
from nearkin.metrics.links import link_figures, stretches_of
from nearkin.metrics.retrieval import reply_retrieval, retrieval_scores


def harmonic(first, second):
    return 2 * first * second / (first + second)


@pytest.mark.parametrize("seed", range(5))
def test_both_f1_conventions_pool_documents(seed):
    documents, found, gold = [], set(), set()
    for number in range(3):
        wanted, other = (
            construct_documents([("a", "b")] * 40, ("ar", "en"), 9 * seed + number + shift)[0].links for shift in (0, 4)
        )
        predicted = list(dict.fromkeys(wanted[:12] + other[12:]))
        documents.append((predicted, wanted))
        found |= {(number, *link[:2]) for link in predicted}
        gold |= {(number, *link[:2]) for link in wanted}
    full, precision = {link for link in gold if link[1] and link[2]}, len(found & gold) / len(found)
    figures = link_figures(stretches_of(*zip(*documents, strict=True)).sum(0))
    assert figures["f1"] == pytest.approx(harmonic(precision, len(found & gold) / len(gold)))
    assert figures["vecalign_f1"] == pytest.approx(harmonic(precision, len(found & full) / len(full)))


def test_lax_f1_counts_any_overlap():
    found, gold = [Link((0,), (0,)), Link((), (1,)), Link((1,), (2,))], [Link((0,), (0, 1)), Link((1,), (2,))]
    assert link_figures(stretches_of([found], [gold]).sum(0))["vecalign_lax_f1"] == pytest.approx(harmonic(2 / 3, 1))


def test_precision_at_one_of_centred_sides():
    sides = torch.eye(4) + 50, torch.eye(4)[[0, 1, 3, 2]] + torch.tensor([90.0, 0, 0, 0])
    assert retrieval_scores(*map(centre, sides))[0].tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("seed", range(5))
def test_detection_figures_with_ties(seed):
    chance = np.random.default_rng(seed)
    labels = chance.random(300) < 0.3
    energies = (chance.normal(size=300) + 2 * labels).round(1)
    figures = detection_figures(energies, labels, best_threshold(energies, labels))
    assert figures["f1"] == pytest.approx(max(f1_score(labels, energies >= cut) for cut in set(energies)))
    assert figures["auroc"] == pytest.approx(roc_auc_score(labels, energies))
    allowed = [cut for cut in set(energies) if (energies[~labels] >= cut).mean() <= 0.05]
    assert figures["tpr_at_5_fpr"] == pytest.approx((energies[labels] >= min(allowed)).mean())


def test_a_bootstrap_by_group_is_wider_where_rows_of_a_group_agree():
    values = np.repeat(np.random.default_rng(0).normal(size=25), 16)
    by_row, by_group = (
        np.ptp(bootstrap_interval(lambda rows: values[rows].mean(), groups))
        for groups in (np.arange(400), np.arange(400) // 16)
    )
    assert by_row == pytest.approx(3.92 * values.std() / 20, rel=0.15)
    assert by_group == pytest.approx(4 * by_row, rel=0.2)


def test_spearman_and_reply_retrieval():
    chance = np.random.default_rng(0)
    first, second = chance.integers(5, size=(2, 50))
    assert spearman(first, second) == pytest.approx(spearmanr(first, second)[0])
    vectors, parents = chance.normal(size=(40, 4)), np.arange(40) - 1
    nearest = [[other for other in np.argsort(-vectors @ vectors[row]) if other != row][:10] for row in range(39)]
    assert reply_retrieval(vectors, parents) == pytest.approx(np.mean([row + 1 in nearest[row] for row in range(39)]))


def test_spearman_holds_on_many_tied_labels():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=200_000).astype(float)
    cosines = labels + rng.normal(size=len(labels))
    assert spearman(cosines, labels) == pytest.approx(spearmanr(cosines, labels).statistic)


def test_auroc_tells_large_energies_apart():
    assert auroc_of(np.array([50.0, 60.0, 70.0, 80.0]), np.array([False, True, False, True])) == 0.75


@pytest.mark.parametrize("seed", range(5))
def test_the_correlations_equal_scipys(seed):
    first, second = np.random.default_rng(seed).normal(size=(2, 200)).round(1).astype(np.float32)
    assert ranks(first).tolist() == rankdata(first).tolist()
    assert pearson(first, second) == pytest.approx(pearsonr(first, second).statistic, abs=1e-6)
    assert spearman(first, second) == pytest.approx(spearmanr(first, second).statistic, abs=1e-12)
    first[3] = np.nan
    assert np.isnan([pearson(first, second), spearman(first, second)]).all()
