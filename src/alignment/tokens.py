"""The `tokens` aligner: each sentence is encoded once, and links are scored from sentence and token vectors."""

import numpy as np
import torch
from torch import Tensor

from ..formats.documents.document import Link
from .candidates import MARGIN, band_around, find_anchors, rows_at_edge
from .decoding import likeliest_links, links_of
from .embedding import Side
from .features import SHAPES, Described, describe, link_features, null_features
from .link_model import LinkModel, bundled_link_model
from .search import Band, Lattice, posteriors

DEL_COST = 0.0
_WIDENINGS = 3
# A widening that a handful of rows ask for is not worth scoring a book again.
_ROWS_AT_EDGE_TOLERATED = 1 / 500


def align_tokens(
    sides: tuple[Side, Side], units: tuple[Tensor, Tensor], del_cost: float, model: LinkModel | None = None
) -> list[Link]:
    """`del_cost` is taken off the log-odds of each null link."""
    model = model or bundled_link_model()
    rows, columns = len(sides[0]), len(sides[1])
    anchors, margin = find_anchors(*units), np.full(rows + 1, MARGIN)
    for _ in range(_WIDENINGS + 1):
        band = band_around(anchors, rows, columns, margin)
        lattice = _score(describe(sides, units, anchors, band), sides, band, model, del_cost)
        probabilities = posteriors(lattice, *model.gap.tolist())[0]
        path = likeliest_links(probabilities)
        at_edge = rows_at_edge(band, path)
        if len(at_edge) <= rows * _ROWS_AT_EDGE_TOLERATED:
            break
        near = np.unique(np.clip(at_edge[:, None] + np.arange(-8, 9), 0, rows))
        margin[near] *= 2
    return links_of(path, probabilities)


@torch.no_grad()
def _score(described: Described, sides: tuple[Side, Side], band: Band, model: LinkModel, del_cost: float) -> Lattice:
    scores = np.full(band.start[-1] * len(SHAPES), -np.inf, dtype=np.float32)
    for places, rows in link_features(described, band):
        scores[places] = model(torch.from_numpy(rows)).numpy()
    nulls = [
        model.null(torch.from_numpy(null_features(side, profile)))[:, 0].numpy() - np.float32(del_cost)
        for side, profile in zip(sides, described[:2], strict=True)
    ]
    return Lattice(band, SHAPES, scores.reshape(-1, len(SHAPES)), nulls[0], nulls[1])
