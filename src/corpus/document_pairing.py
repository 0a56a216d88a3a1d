"""Which of some texts translate each other, by their content."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..alignment.embedding import FEWEST_FOR_A_MEAN
from ..alignment.neighbours import nearest
from ..encoders.centring import centre
from ..encoders.text import SentenceEncoder
from ..formats.documents.document import Languages
from ..formats.documents.spool import Spool
from ..formats.languages import normalise

# The beginning and the end, since one of them may be a preface or a licence that the other text lacks.
_SENTENCES_AT_EACH_END = 24
_CANDIDATES = 4
_LEAST_AGREEMENT = 0.45


class _Samples(NamedTuple):
    """The vectors of some sentences of each text that has any."""

    places: list[int]
    vectors: Sequence[np.ndarray]
    mean: Tensor

    def units(self, row: int) -> Tensor:
        return centre(torch.from_numpy(self.vectors[row]), self.mean)

    def topics(self) -> Tensor:
        means = [self.units(row).mean(0) for row in range(len(self.places))]
        return torch.nn.functional.normalize(torch.stack(means), dim=1)


def pair_by_content(
    encoder: SentenceEncoder, sources: Iterable[list[str]], targets: Iterable[list[str]], languages: Languages
) -> list[tuple[int, int]]:
    """The places of the texts that belong together. Each text is a list of sentences, and one is held at a time."""
    source, target = _samples(encoder, sources, languages[0]), _samples(encoder, targets, languages[1])
    if not (source.places and target.places):
        return []
    candidates = nearest(source.topics(), target.topics(), _CANDIDATES)[1].tolist()
    agreements = {
        (source.places[i], target.places[j]): _agreement(source.units(i), target.units(j))
        for i, near in enumerate(candidates)
        for j in near
    }
    pairs: dict[int, int] = {}
    taken = set()
    for i, j in sorted(agreements, key=agreements.__getitem__, reverse=True):
        if agreements[i, j] >= _LEAST_AGREEMENT and i not in pairs and j not in taken:
            pairs[i] = j
            taken.add(j)
    return sorted(pairs.items())


def _samples(encoder: SentenceEncoder, texts: Iterable[list[str]], language: str) -> _Samples:
    places, spool, total, count = [], Spool[np.ndarray](), torch.zeros(encoder.dimension), 0
    for place, lines in enumerate(texts):
        said = [line for line in lines if line.strip()]
        if ends := said[:_SENTENCES_AT_EACH_END] + said[_SENTENCES_AT_EACH_END:][-_SENTENCES_AT_EACH_END:]:
            vectors = encoder.encode([normalise(line) for line in ends], language, raw=True)
            places.append(place)
            spool.append(vectors.numpy())
            total, count = total + vectors.sum(0), count + len(vectors)
    return _Samples(places, spool, total / max(count, FEWEST_FOR_A_MEAN))


def _agreement(source: Tensor, target: Tensor) -> float:
    """The mean cosine of each sentence to its nearest, for the better half, since the samples only overlap."""
    cosines = source @ target.T
    return min(float(best.topk(-(-len(best) // 2)).values.mean()) for best in (cosines.amax(0), cosines.amax(1)))
