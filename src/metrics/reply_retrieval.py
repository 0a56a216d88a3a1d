"""Whether vectors still find a message's reply, which shows how much meaning they have kept."""

import numpy as np

_NEAREST = 10


def reply_retrieval(vectors: np.ndarray, parents: np.ndarray) -> float:
    """The share of replies that are among the ten messages nearest to their parent."""
    replies = np.flatnonzero(parents >= 0)
    found = 0
    for some in np.array_split(replies, -(-len(replies) // 1024)):
        cosines, rows = vectors[parents[some]] @ vectors.T, np.arange(len(some))
        cosines[rows, parents[some]] = -np.inf
        found += ((cosines > cosines[rows, some][:, None]).sum(1) < _NEAREST).sum()
    return found / len(replies)
