"""The last stage: from the scores of all candidates to the links that are reported."""

from typing import NamedTuple

import numpy as np

from ..formats.documents.document import Link
from .scores import LinkScores
from .search import Lattice, best_path, cell_at, posteriors

# F1 rises with a link whose probability is above about half of F1.
_WORTH_REPORTING = np.float32(0.4)
_POSSIBLE = 0.01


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
