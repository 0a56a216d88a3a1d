"""The third stage: the log-odds of each candidate link, and of leaving each sentence out."""

from typing import NamedTuple

import numpy as np
import torch

from .candidates import Candidates, stretch_of
from .embedding import EmbeddedPair
from .features import SHAPES, link_features, null_features
from .link_model import LinkModel
from .profiles import describe
from .search import Lattice


class LinkScores(NamedTuple):
    lattice: Lattice
    gap_open: float  # added once for a run of null links that is taken as one gap
    gap_bonus: float  # added for each sentence in it


@torch.no_grad()
def score_links(pair: EmbeddedPair, candidates: Candidates, model: LinkModel, del_cost: float = 0.0) -> LinkScores:
    """`del_cost` is taken off the log-odds of each null link."""
    band, device = candidates.band, model.gap.device
    described = describe(pair.sides, pair.units, candidates.anchors, band)
    links = np.full(band.start[-1] * len(SHAPES), -np.inf, dtype=np.float32)
    for places, rows in link_features(described, band):
        links[places] = model(torch.from_numpy(rows).to(device)).cpu().numpy()
        if len(candidates.seams):
            links[places[_crosses_a_seam(places, candidates)]] = -np.inf
    source_nulls, target_nulls = (
        model.null(torch.from_numpy(null_features(side, profile)).to(device))[:, 0].cpu().numpy() - np.float32(del_cost)
        for side, profile in zip(pair.sides, (described.source, described.target), strict=True)
    )
    lattice = Lattice(band, SHAPES, links.reshape(-1, len(SHAPES)), source_nulls, target_nulls)
    return LinkScores(lattice, *model.gap.tolist())


def _crosses_a_seam(places: np.ndarray, candidates: Candidates) -> np.ndarray:
    band, (rows, columns) = candidates.band, candidates.seams.T
    cells, (a, b) = places // len(SHAPES), SHAPES[places % len(SHAPES)].T
    i = np.searchsorted(band.start, cells, side="right") - 1
    j = band.low[i] + cells - band.start[i]
    ends = stretch_of(i - a, rows), stretch_of(i - 1, rows), stretch_of(j - b, columns), stretch_of(j - 1, columns)
    return np.ptp(ends, axis=0) > 0
