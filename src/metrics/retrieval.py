"""How often a text's nearest neighbours hold its translation, or its reply."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

_SCALE = 20
_NEAREST = 10


def retrieval_scores(sources: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The [pairs] hits and InfoNCE of unit vectors, each as the mean of both directions.

    InfoNCE moves with every cosine, and so shows a smaller change than P@1, which is the mean of the hits.
    """
    hits, losses = torch.zeros(len(sources)), torch.zeros(len(sources))
    for queries, keys in ((sources, targets), (targets, sources)):
        for rows in torch.arange(len(queries)).split(1024):
            cosines = queries[rows] @ keys.T
            hits[rows] += (cosines.argmax(1) == rows) / 2
            losses[rows] += cross_entropy(_SCALE * cosines, rows, reduction="none") / 2
    return hits, losses


def reply_retrieval(vectors: np.ndarray, parents: np.ndarray) -> float:
    """The share of replies that are among the ten messages nearest to their parent."""
    replies = np.flatnonzero(parents >= 0)
    found = 0
    for some in np.array_split(replies, -(-len(replies) // 1024)):
        cosines, rows = vectors[parents[some]] @ vectors.T, np.arange(len(some))
        cosines[rows, parents[some]] = -np.inf
        found += ((cosines > cosines[rows, some][:, None]).sum(1) < _NEAREST).sum()
    return found / len(replies)
