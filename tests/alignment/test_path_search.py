import numpy as np
import pytest
import torch
from scipy.special import logsumexp

from nearkin.alignment import spans
from nearkin.alignment.candidates import band_around, banded_products, find_anchors
from nearkin.alignment.embedding import Side
from nearkin.alignment.profiles import LEVELS, token_evidence
from nearkin.alignment.scores import likeliest_links
from nearkin.alignment.search import Lattice, best_path, cell_at, make_band, posteriors
from nearkin.encoders.centring import centre

SHAPES = [(1, 1), (1, 2), (2, 1), (2, 2)]


def every_path(i, j, shapes):
    if i == j == 0:
        yield []
    for a, b in [*shapes, (1, 0), (0, 1)]:
        if a <= i and b <= j:
            yield from ([*path, (i, j, a, b)] for path in every_path(i - a, j - b, shapes))


def random_lattice(seed):
    chance = np.random.default_rng(seed)
    rows, columns = chance.integers(1, 5, 2)
    band = make_band(np.zeros(rows + 1), np.full(rows + 1, columns))
    if seed % 2:
        band = band_around(np.array([[rows // 2, columns // 2]]), rows, columns, 0)
    scores = [chance.normal(size=size).astype(np.float32) for size in ((band.start[-1], len(SHAPES)), rows, columns)]
    lattice = Lattice(band, np.array(SHAPES), *scores)
    paths = [path for path in every_path(rows, columns, SHAPES) if all(cell_at(band, i, j) >= 0 for i, j, _, _ in path)]
    return lattice, paths


def entry(lattice, i, j, a, b):
    if a and b:
        return lattice.links[cell_at(lattice.band, i, j), SHAPES.index((a, b))]
    return lattice.source_nulls[i - 1] if a else lattice.target_nulls[j - 1]


def total(lattice, path):
    return sum(entry(lattice, *step[:4]) for step in path)


@pytest.mark.parametrize("seed", range(12))
def test_best_path_and_posteriors_against_brute_force(seed):
    lattice, paths = random_lattice(seed)
    totals = np.array([total(lattice, path) for path in paths])
    assert total(lattice, best_path(lattice)) == pytest.approx(totals.max(), abs=1e-5)
    probabilities, log_sum, _, _ = posteriors(lattice, -np.inf, 0.0)
    assert log_sum == pytest.approx(logsumexp(totals), abs=1e-4)
    for step in {step for path in paths for step in path if step[2] and step[3]}:
        expected = sum(np.exp(score - log_sum) for score, path in zip(totals, paths, strict=True) if step in path)
        assert entry(probabilities, *step) == pytest.approx(expected, abs=1e-4)
    possible = [path for path in paths if all(entry(probabilities, *step) > 0.01 or 0 in step[2:] for step in path)]
    found = likeliest_links(probabilities)
    assert total(probabilities, found) - 0.4 * len(found) == pytest.approx(
        max(total(probabilities, path) - 0.4 * len(path) for path in possible), abs=1e-5
    )


@pytest.mark.parametrize("seed", range(6))
def test_gaps_against_brute_force(seed):
    lattice, paths = random_lattice(seed)

    def with_gaps(path):
        """The sum over the ways to group a path's null links into gaps."""
        ways = [0.0]
        for end in range(1, len(path) + 1):
            runs = [
                size
                for size in range(1, end + 1)
                if {step[2:] for step in path[end - size : end]} in ({(1, 0)}, {(0, 1)})
            ]
            ways.append(logsumexp([ways[-1], *(ways[end - size] - 2 + 0.7 * size for size in runs)]))
        return total(lattice, path) + ways[-1]

    assert posteriors(lattice, -2.0, 0.7)[1] == pytest.approx(logsumexp([with_gaps(path) for path in paths]), abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_spans_finds_the_cheapest_path(seed):
    torch.manual_seed(seed)
    sides = [[centre(torch.randn(count - run, 3), torch.zeros(3)) for run in range(4)] for count in (4, 5)]

    def cost(i, j, a, b):
        return float(1 - sides[0][a - 1][i - a] @ sides[1][b - 1][j - b]) * a * b if a and b else 0.45

    found = [
        ((s[-1] + 1) if s else 0, (t[-1] + 1) if t else 0, len(s), len(t))
        for s, t, _ in spans.align_spans(*sides, 0.45)
    ]
    cheapest = min(
        sum(cost(*step) for step in path)
        for path in every_path(4, 5, [(a, b) for a in range(1, 5) for b in range(1, 5)])
    )
    assert sum(cost(*step) for step in found) == pytest.approx(cheapest, abs=1e-5)


def test_the_band_of_a_long_text_holds_the_true_path_across_an_omission():
    torch.manual_seed(0)
    source = centre(torch.randn(3000, 64))
    kept = [*range(1000), *range(1900, 3000)]
    target = centre(source[kept] + 0.08 * torch.randn(len(kept), 64))
    band = band_around(find_anchors(source, target), 3000, len(kept))
    assert all(cell_at(band, i + 1, j + 1) >= 0 for j, i in enumerate(kept))
    assert band.start[-1] < 40 * 3000
    rows, columns = torch.randn(3001, 4), torch.randn(len(kept) + 1, 4)
    assert banded_products(rows, columns, band)[cell_at(band, 2500, 1600)] == pytest.approx(
        float(rows[2500] @ columns[1600]), abs=1e-5
    )


def test_token_evidence_against_a_plain_loop():
    torch.manual_seed(0)
    one, other = (
        Side([""] * count, torch.zeros(count, 1), torch.randn(3 * count, 16), np.arange(count + 1) * 3)
        for count in (20, 12)
    )
    reach = make_band(np.zeros(20), np.full(20, 11))
    cosines = centre(one.tokens) @ centre(other.tokens).T
    above = cosines - (cosines.mean(1) + 2 * cosines.std(1, correction=0))[:, None]
    evidence = token_evidence(one, other, reach)
    for i, j, length in [(0, 0, 1), (17, 8, 3), (19, 11, 8)]:
        best = above[3 * i : 3 * i + 3, 3 * (j + 1 - length) : 3 * j + 3].amax(1)
        np.testing.assert_allclose(
            evidence[cell_at(reach, i, j), length - 1], [(best - level).relu().sum() for level in LEVELS], atol=1e-5
        )
