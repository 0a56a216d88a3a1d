"""The `spans` aligner of the published recipe, which encodes every run of up to four joined sentences."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from ..encoders.text import SentenceEncoder
from ..formats.documents.document import Link
from .candidates import MARGIN, banded_products, monotone_candidates
from .embedding import MAX_TOKENS, unit_vectors
from .scores import links_of
from .search import Lattice, best_path, posteriors

DEL_COST = 0.45
LONGEST_RUN = 4
_SHAPES = np.array([(a, b) for a in range(1, LONGEST_RUN + 1) for b in range(1, LONGEST_RUN + 1)])
# Costs times this are read as negative log-odds, for the links' confidence.
_SHARPNESS = np.float32(12)


def embed_runs(encoder: SentenceEncoder, texts: Sequence[str], language: str, mean: Tensor | None) -> list[Tensor]:
    """For each run length, the unit vectors of all runs in order. Each length is centred on its own."""
    limit, runs = min(MAX_TOKENS, encoder.capacity), []
    for length in range(1, LONGEST_RUN + 1):
        joined = [" ".join(texts[first : first + length]) for first in range(len(texts) - length + 1)]
        runs.append(unit_vectors(encoder.encode(joined, language, limit, raw=True), mean))
    return runs


def align_spans(source: list[Tensor], target: list[Tensor], del_cost: float) -> list[Link]:
    """The cheapest path, where a link costs its cosine distance times n·m. The recipe leaves the power open."""
    rows, columns = len(source[0]), len(target[0])
    band = monotone_candidates(source[0], target[0], 3 * MARGIN).band
    # Padded so that row i holds the run that ends after i sentences.
    ending = [
        [nn.functional.pad(run, (0, 0, count + 1 - len(run), 0)) for run in side]
        for side, count in ((source, rows), (target, columns))
    ]
    scores = [
        (banded_products(ending[0][a - 1], ending[1][b - 1], band) - 1) * a * b * _SHARPNESS
        for a, b in _SHAPES.tolist()
    ]
    nulls = [np.full(count, -del_cost * _SHARPNESS, dtype=np.float32) for count in (rows, columns)]
    lattice = Lattice(band, _SHAPES, np.column_stack(scores), nulls[0], nulls[1])
    return links_of(best_path(lattice), posteriors(lattice, -np.inf, 0.0)[0])
