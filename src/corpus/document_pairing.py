"""Which of some texts translate each other, by their content."""

import logging
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from ..alignment.embedding import document_mean
from ..alignment.neighbours import nearest
from ..encoders.centring import centre
from ..encoders.text import SentenceEncoder
from ..formats.documents.document import Document, Languages
from ..formats.documents.inputs import Inputs, document_of_texts, no_pair_in, warn_of_no_counterpart
from ..formats.languages import normalise

log = logging.getLogger(__name__)

# The beginning and the end, since one of them may be a preface or a licence that the other text lacks.
_SENTENCES_AT_EACH_END = 24
_CANDIDATES = 4
_LEAST_AGREEMENT = 0.45


def all_documents(
    inputs: Inputs, place: Path, encoder: SentenceEncoder, languages: Languages, split: bool
) -> list[Document]:
    """Those whose names match, and then those that are paired by their content."""
    sentences = [
        {text.path: [each for paragraph in text.paragraphs(code) for each in paragraph] for text in side}
        for side, code in zip(inputs.unpaired, languages, strict=True)
    ]
    sources, targets = ([text for text in inputs.unpaired[side] if sentences[side][text.path]] for side in (0, 1))
    pairs = []
    if sources and targets:
        said = [sentences[0][text.path] for text in sources], [sentences[1][text.path] for text in targets]
        pairs = [(sources[i], targets[j]) for i, j in pair_by_content(encoder, *said, languages)]
    for source, target in pairs:
        log.info("%s and %s are paired by their content.", source.path, target.path)
    for path in sorted({*sentences[0], *sentences[1]} - {text.path for pair in pairs for text in pair}):
        warn_of_no_counterpart(path)
    if not inputs.documents and not pairs:
        raise no_pair_in(place, languages)
    return inputs.documents + [document_of_texts(pair[0].path.name, pair, languages, split) for pair in pairs]


def pair_by_content(
    encoder: SentenceEncoder, sources: Sequence[list[str]], targets: Sequence[list[str]], languages: tuple[str, str]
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


def _samples(encoder: SentenceEncoder, texts: Sequence[list[str]], language: str) -> Sequence[Tensor]:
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
