import numpy as np
import pytest
import torch
from scipy.special import logsumexp

from nearkin.alignment import spans
from nearkin.alignment.candidates import band_around, banded_products, find_anchors
from nearkin.alignment.embedding import Side
from nearkin.alignment.evidence import LEVELS, LONGEST_SPAN, token_evidence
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


@pytest.mark.parametrize("precision, tolerance", [(torch.float32, 1e-4), (torch.bfloat16, 0.15)])
@pytest.mark.parametrize("seed", range(3))
def test_token_evidence_against_a_plain_loop(seed, precision, tolerance):
    """The sentences lie across several tiles, and each reaches only some of the other side's."""
    rng, sides = np.random.default_rng(seed), []
    for count in (30, 24):
        starts = np.cumsum([0, *rng.integers(1, 50, count)])
        tokens = torch.from_numpy(rng.normal(size=(starts[-1], 16))).float()
        sides.append(Side([""] * count, torch.zeros(count, 1), tokens, starts, precision=precision))
    middle, columns = np.arange(30) * 24 // 30, np.arange(24)
    low, high = np.maximum(middle - 2 - 3 * seed, 0), np.minimum(middle + 3, 23)
    reaches = (
        make_band(low, high),
        make_band(np.searchsorted(high, columns), np.searchsorted(low, columns, "right") - 1),
    )
    for own, other, reach, evidence in zip(sides, sides[::-1], reaches, token_evidence(sides, reaches), strict=True):
        cosines = centre(own.tokens) @ centre(other.tokens).T
        sample = cosines[:, :: len(other.tokens) // 256 + 1]
        above = (cosines - (sample.mean(1) + 2 * sample.std(1, correction=0))[:, None]).numpy()
        expected = [
            [np.maximum(best - level, 0).sum() for level in LEVELS]
            for i, rows in enumerate(np.split(above, own.starts[1:-1]))
            for j in range(reach.low[i], reach.high[i] + 1)
            for length in range(LONGEST_SPAN)
            for best in [rows[:, other.starts[max(j - length, reach.low[i])] : other.starts[j + 1]].max(1)]
        ]
        np.testing.assert_allclose(evidence.reshape(-1, len(LEVELS)), expected, atol=tolerance)
