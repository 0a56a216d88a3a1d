"""Which of some texts translate each other, by their content."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..encoders.centring import centre
from ..encoders.text import TextEncoder
from ..formats.languages import normalise
from .embedding import document_mean
from .neighbours import nearest

# The beginning and the end, since one of them may be a preface or a licence that the other text lacks.
_SENTENCES_AT_EACH_END = 24
_CANDIDATES = 4
_LEAST_AGREEMENT = 0.45


def pair_by_content(
    encoder: TextEncoder, sources: Sequence[list[str]], targets: Sequence[list[str]], languages: tuple[str, str]
) -> list[tuple[int, int]]:
    """The places of the texts that belong together. Each text is a list of sentences, of which one is not blank."""
    source_units, target_units = _samples(encoder, sources, languages[0]), _samples(encoder, targets, languages[1])
    topics = [
        torch.nn.functional.normalize(torch.stack([units.mean(0) for units in side]), dim=1)
        for side in (source_units, target_units)
    ]
    candidates = [(i, j) for i, near in enumerate(nearest(topics[0], topics[1], _CANDIDATES)[1].tolist()) for j in near]
    agreements = {(i, j): _agreement(source_units[i], target_units[j]) for i, j in candidates}
    pairs: dict[int, int] = {}
    taken = set()
    for i, j in sorted(agreements, key=agreements.__getitem__, reverse=True):
        if agreements[i, j] >= _LEAST_AGREEMENT and i not in pairs and j not in taken:
            pairs[i] = j
            taken.add(j)
    return sorted(pairs.items())


def _samples(encoder: TextEncoder, texts: Sequence[list[str]], language: str) -> Sequence[Tensor]:
    samples = []
    for lines in texts:
        said = [line for line in lines if line.strip()]
        ends = said[:_SENTENCES_AT_EACH_END] + said[_SENTENCES_AT_EACH_END:][-_SENTENCES_AT_EACH_END:]
        samples.append([normalise(line) for line in ends])
    vectors = encoder.encode([line for sample in samples for line in sample], language, raw=True)
    return centre(vectors, document_mean(vectors)).split([len(sample) for sample in samples])


def _agreement(source: Tensor, target: Tensor) -> float:
    """The mean cosine of each sentence to its nearest, for the better half, since the samples only overlap."""
    cosines = source @ target.T
    return min(float(best.topk(-(-len(best) // 2)).values.mean()) for best in (cosines.amax(0), cosines.amax(1)))
