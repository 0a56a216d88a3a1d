"""The scores of all candidate links, and from those the links that are reported."""

from typing import NamedTuple

import numpy as np
import torch

from ..formats.documents.document import Link
from .candidates import Candidates, stretch_of
from .embedding import EmbeddedPair, Side
from .features import SHAPES, link_features, null_features
from .link_model import LinkModel
from .profiles import describe
from .search import Band, Lattice, best_path, cell_at, posteriors

_OPENS_BOTH, _OPENS_ONE, _HOLDS_A_BREAK = 1.0, -0.25, -1.5  # log-odds
_MOST_UNEQUAL = 1.5
# F1 rises with a link whose probability is above about half of F1.
_WORTH_REPORTING = np.float32(0.4)
_POSSIBLE = 0.01


class LinkScores(NamedTuple):
    lattice: Lattice
    gap_open: float  # added once for a run of null links that is taken as one gap
    gap_bonus: float  # added for each sentence in it

    def with_null_bonus(self, bonus: float) -> "LinkScores":
        source, target = (side + np.float32(bonus) for side in (self.lattice.source_nulls, self.lattice.target_nulls))
        return self._replace(lattice=self.lattice._replace(source_nulls=source, target_nulls=target))


@torch.no_grad()
def score_links(pair: EmbeddedPair, candidates: Candidates, model: LinkModel) -> LinkScores:
    band, device = candidates.band, model.gap.device
    described = describe(pair.sides, pair.units, candidates.anchors, band)
    links = np.full(band.start[-1] * len(SHAPES), -np.inf, dtype=np.float32)
    has_paragraphs = are_comparable(pair.sides)
    for places, rows in link_features(described, band):
        links[places] = model(torch.from_numpy(rows).to(device)).cpu().numpy()
        if has_paragraphs:
            links[places] += paragraph_evidence(pair.sides, *extents_of(places, band))
        if len(candidates.seams):
            links[places[_crosses_a_seam(*extents_of(places, band), candidates.seams)]] = -np.inf
    source_nulls, target_nulls = (
        model.null(torch.from_numpy(null_features(side, profile)).to(device))[:, 0].cpu().numpy()
        for side, profile in zip(pair.sides, (described.source, described.target), strict=True)
    )
    lattice = Lattice(band, SHAPES, links.reshape(-1, len(SHAPES)), source_nulls, target_nulls)
    return LinkScores(lattice, *model.gap.tolist())


def extents_of(places: np.ndarray, band: Band) -> tuple[np.ndarray, np.ndarray]:
    """The [2, links] cells at which links begin, and those at which they end."""
    cells = places // len(SHAPES)
    rows = np.searchsorted(band.start, cells, side="right") - 1
    ends = np.stack([rows, band.low[rows] + cells - band.start[rows]])
    return ends - SHAPES[places % len(SHAPES)].T, ends


def _crosses_a_seam(begins: np.ndarray, ends: np.ndarray, seams: np.ndarray) -> np.ndarray:
    stretches = [stretch_of(sentences[side], seams[:, side]) for sentences in (begins, ends - 1) for side in (0, 1)]
    return np.ptp(stretches, axis=0) > 0


def are_comparable(sides: tuple[Side, Side]) -> bool:
    """Whether the translation kept its source's paragraphs, and they say more than its sentences do."""
    counts = [0 if side.paragraphs is None else len(np.unique(side.paragraphs)) for side in sides]
    has_long_ones = all(1 < count < 0.8 * len(side) for count, side in zip(counts, sides, strict=True))
    return has_long_ones and max(counts) <= _MOST_UNEQUAL * min(counts)


def paragraph_evidence(sides: tuple[Side, Side], begins: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The log-odds to add to each link. `begins` and `ends` are [2, links]."""
    opens, breaks = [], []
    for side, first, end in zip(sides, begins, ends, strict=True):
        assert side.paragraphs is not None
        opens.append((first == 0) | (side.paragraphs[first] != side.paragraphs[first - 1]))
        breaks.append(side.paragraphs[end - 1] != side.paragraphs[first])
    return (
        _OPENS_BOTH * (opens[0] & opens[1])
        + _OPENS_ONE * (opens[0] ^ opens[1])
        + _HOLDS_A_BREAK * (breaks[0] | breaks[1])
    )


class Decoded(NamedTuple):
    links: list[Link]
    path: np.ndarray  # the same links, as `best_path` gives them


def decode_monotone(scores: LinkScores) -> Decoded:
    """Links in reading order that hold each sentence once, each with its probability."""
    probabilities = posteriors(scores.lattice, scores.gap_open, scores.gap_bonus)[0]
    path = likeliest_links(probabilities)
    return Decoded(links_of(path, probabilities), path)


def likeliest_links(probabilities: Lattice) -> np.ndarray:
    """The path with the highest expected F1, which is not always the single likeliest path."""
    band, shapes, links, source_nulls, target_nulls = probabilities
    gains = np.where(links > _POSSIBLE, links - _WORTH_REPORTING, np.float32(-np.inf))
    return best_path(Lattice(band, shapes, gains, source_nulls - _WORTH_REPORTING, target_nulls - _WORTH_REPORTING))


def links_of(path: np.ndarray, probabilities: Lattice) -> list[Link]:
    links = []
    for i, j, a, b, shape in path.tolist():
        if shape >= 0:
            score = probabilities.links[cell_at(probabilities.band, i, j), shape]
        else:
            score = probabilities.source_nulls[i - 1] if a else probabilities.target_nulls[j - 1]
        links.append(Link(tuple(range(i - a, i)), tuple(range(j - b, j)), min(float(score), 1.0)))
    return links
