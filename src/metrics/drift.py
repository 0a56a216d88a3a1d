"""How far an export has moved a model's vectors."""

import torch
from torch import Tensor
from torch.nn.functional import normalize


def drift_figures(before: Tensor, after: Tensor) -> dict[str, float]:
    """Both are [texts, size]. `same_neighbour` is the share of texts whose nearest other text is unchanged.

    >>> drift_figures(torch.eye(2), 2 * torch.eye(2))
    {'mean_cosine': 1.0, 'lowest_cosine': 1.0, 'largest_difference': 1.0, 'same_neighbour': 1.0}
    """
    cosines = torch.cosine_similarity(before, after).where((before != after).any(1), 1.0)  # zero may stay zero
    neighbours = [(units @ units.T).fill_diagonal_(-2).argmax(1) for units in map(normalize, (before, after))]
    return {
        "mean_cosine": float(cosines.mean()),
        "lowest_cosine": float(cosines.min()),
        "largest_difference": float((before - after).abs().max()),
        "same_neighbour": float((neighbours[0] == neighbours[1]).float().mean()),
    }
