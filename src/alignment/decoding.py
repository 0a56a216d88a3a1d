"""From the probabilities of all links to the links that are reported."""

import numpy as np

from ..formats.documents.document import Link
from .search import Lattice, best_path, cell_at

# F1 rises with a link whose probability is above about half of F1.
_WORTH_REPORTING = np.float32(0.4)
_POSSIBLE = 0.01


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
