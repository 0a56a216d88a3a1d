"""Each vector's nearest neighbours in another collection: exactly while that is small, and else through Faiss."""

import numpy as np
import torch
from torch import Tensor

EXACT_UP_TO = 8192
# Lists of one size, of which as many are always searched, so that a query costs the same in any collection.
_VECTORS_A_LIST, _LISTS_SEARCHED = 128, 48
_RESCORED = 12  # times as many as are wanted
_ROWS_A_BLOCK = 512


def nearest(queries: Tensor, collection: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The [queries, count] cosines, highest first, and their rows in the collection. Both hold unit vectors."""
    search = exact_nearest if len(collection) <= EXACT_UP_TO else indexed_nearest
    return search(queries, collection, min(count, len(collection)))


def exact_nearest(queries: Tensor, collection: Tensor, count: int) -> tuple[Tensor, Tensor]:
    found = [(block @ collection.T).topk(count) for block in queries.split(_ROWS_A_BLOCK)]
    return torch.cat([each.values for each in found]), torch.cat([each.indices for each in found])


def indexed_nearest(queries: Tensor, collection: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Four-bit codes propose the neighbours, and the vectors themselves rank them."""
    import faiss

    size, lists = collection.shape[1], max(len(collection) // _VECTORS_A_LIST, 1)
    parts = next(size // width for width in (4, 2, 1) if size % width == 0)
    index = faiss.index_factory(size, f"IVF{lists},PQ{parts}x4fs", faiss.METRIC_INNER_PRODUCT)
    lists_of_index = faiss.extract_index_ivf(index)
    lists_of_index.nprobe, lists_of_index.cp.max_points_per_centroid = _LISTS_SEARCHED, 40
    index.train(collection.numpy())
    index.add(collection.numpy())
    cosines, rows = [], []
    for block in queries.split(_ROWS_A_BLOCK):
        proposed = torch.from_numpy(index.search(np.ascontiguousarray(block.numpy()), _RESCORED * count)[1])
        exact = (collection[proposed] @ block[:, :, None])[..., 0].masked_fill(proposed < 0, -1.0).topk(count)
        cosines.append(exact.values)
        rows.append(proposed.gather(1, exact.indices).clamp(min=0))
    return torch.cat(cosines), torch.cat(rows)
