"""The third stage: the log-odds of each candidate link, and of leaving each sentence out."""

from typing import NamedTuple

import numpy as np
import torch

from .candidates import Candidates, stretch_of
from .embedding import EmbeddedPair
from .features import SHAPES, link_features, null_features
from .link_model import LinkModel
from .paragraph_breaks import are_comparable, paragraph_evidence
from .profiles import describe
from .search import Band, Lattice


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
