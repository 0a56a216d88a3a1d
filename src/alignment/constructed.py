"""Gold documents made from sentence pairs, by joining and dropping lines."""

import random
from collections.abc import Mapping, Sequence

from ..formats.documents.document import Document, Link

# How often each (source lines, target lines) shape is drawn.
_SHAPES: Mapping[tuple[int, int], int] = {
    (1, 1): 56,
    (1, 2): 12,
    (2, 1): 12,
    (1, 3): 3,
    (3, 1): 3,
    (1, 0): 7,
    (0, 1): 7,
}


def construct_documents(
    pairs: Sequence[tuple[str, str]],
    languages: tuple[str, str],
    seed: int,
    shapes: Mapping[tuple[int, int], int] = _SHAPES,
    pairs_each: int = 100,
) -> list[Document]:
    """Use up the pairs in order. A side with one line for several pairs has them joined."""
    rng = random.Random(seed)
    documents: list[Document] = []
    for first in range(0, len(pairs), pairs_each):
        waiting = list(pairs[first : first + pairs_each])
        sides: tuple[list[str], list[str]] = [], []
        links = []
        while waiting:
            (shape,) = rng.choices(list(shapes), list(shapes.values()))
            taken, waiting = waiting[: max(shape)], waiting[max(shape) :]
            indices = []
            for side, count, texts in zip(sides, shape, zip(*taken, strict=True), strict=True):
                lines = [" ".join(texts)] if count == 1 else texts[:count]
                indices.append(tuple(range(len(side), len(side) + len(lines))))
                side.extend(lines)
            links.append(Link(indices[0], indices[1]))
        documents.append(Document(f"constructed-{len(documents)}", languages, *sides, links))
    return documents
