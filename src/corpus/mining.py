"""Finding the translations in two unordered collections of sentences."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from ..alignment.aligner import DEFAULT_MODEL
from ..alignment.embedding import unit_vectors
from ..alignment.neighbours import nearest
from ..alignment.numbers import numbers_differ
from ..alignment.pair_features import Background
from ..alignment.pair_judge import WHOLE, judge_links, judged_faults
from ..alignment.pair_rules import PairRules, is_copy
from ..bounds import Share, require
from ..encoders.text import SentenceEncoder, load_encoder
from ..encoders.text.cache import VectorCache
from ..formats.documents.document import Document, Link, LinkCheck, document_of_lists
from ..formats.languages import normalise
from ..storage.parts import cache_folder
from .filtering import PAIRS_A_ROUND, embed_as_links

THRESHOLD = 0.5
NEIGHBOURS = 4
_LEAST_MARGIN = 1.0
_SENTENCES_A_FILE = 1024  # of the cache, which is the most that a killed run loses
Advance = Callable[[int], object]


class MutualPairs(NamedTuple):
    sources: Tensor
    targets: Tensor
    cosines: Tensor
    margins: Tensor


class MiningFeatures(NamedTuple):
    """Each field holds all candidates."""

    margin: Tensor
    judged_log_odds: Tensor  # of being a whole translation
    numbers_differ: Tensor


# `recipes/pair_judge.py` fits these.
WEIGHTS, BIAS = (6.37, 0.9, -2.6), -11.2


def mutual_pairs(source: Tensor, target: Tensor) -> MutualPairs:
    """The pairs that choose each other by the ratio margin of Artetxe and Schwenk (2019). Both hold unit vectors."""
    found = nearest(source, target, NEIGHBOURS), nearest(target, source, NEIGHBOURS)
    # Centred cosines may be negative, and a ratio to those would mean nothing.
    crowding = [cosines.clamp(min=0).sum(1).clamp(min=1e-3) / NEIGHBOURS for cosines, _ in found]
    choices = []
    for (cosines, rows), own, other in zip(found, crowding, crowding[::-1], strict=True):
        margins, best = (cosines / ((own[:, None] + other[rows]) / 2)).max(1, keepdim=True)
        choices.append((rows.gather(1, best)[:, 0], cosines.gather(1, best)[:, 0], margins[:, 0]))
    (targets, cosines, margins), (sources, _, _) = choices
    mutual = sources[targets] == torch.arange(len(source))
    return MutualPairs(mutual.nonzero()[:, 0], targets[mutual], cosines[mutual], margins[mutual])


def mine(
    source: Iterable[str],
    target: Iterable[str],
    src_lang: str = "ar",
    tgt_lang: str = "en",
    model: str | Path = DEFAULT_MODEL,
    *,
    min_score: float = THRESHOLD,
    cache: str | Path | None = None,
    device: str | None = None,
) -> list[Link]:
    """The translations in two unordered lists of sentences, as `nearkin mine` finds them, in the source's order.

    Each link holds an index into each list, and its probability. `cache` is the folder in which vectors are kept.
    """
    require("min_score", min_score, Share)
    document = document_of_lists(source, target, src_lang, tgt_lang)
    encoder = load_encoder(model).for_inference(device)
    return mine_document(encoder, document, None if cache is None else Path(cache).expanduser(), min_score).links or []


def mine_document(
    encoder: SentenceEncoder,
    document: Document,
    cache: Path | None = None,
    threshold: float = THRESHOLD,
    advance: Advance = lambda count: None,
) -> Document:
    """The document with a link for each translation that was found. A repeated sentence is linked at its first line."""
    first_lines = [_first_lines(side) for side in (document.source, document.target)]
    advance(len(document.source) + len(document.target) - sum(map(len, first_lines)))
    if not all(first_lines):
        return replace(document, links=[])
    texts, vectors = [list(side) for side in first_lines], VectorCache(cache or cache_folder() / "vectors", encoder)
    units = []
    for side, language in zip(texts, document.languages, strict=True):
        vectors.add(encoder, _blocks(side, language, advance))
        units.append(unit_vectors(vectors.vectors(side, language), None))
    pairs, found = candidates_of(texts, units)
    features, judged = mining_features(encoder, pairs, found.margins, document.languages)
    scores = torch.sigmoid(torch.column_stack(features) @ torch.tensor(WEIGHTS) + BIAS).tolist()
    rules, links, checks = PairRules(document.languages), [], {}
    for both, score, cosine, probabilities in zip(pairs, scores, found.cosines.tolist(), judged, strict=True):
        if score >= threshold:
            links.append(Link((first_lines[0][both[0]],), (first_lines[1][both[1]],), score))
            problems = (*rules.of_form(*both), *judged_faults(probabilities), *rules.of_content(*both))
            checks[links[-1][:2]] = LinkCheck(cosine, problems)
    return replace(document, links=links, checks=checks)


def _first_lines(lines: Sequence[str]) -> dict[str, int]:
    """Copies of a sentence would be each other's neighbours, and so lower its margin."""
    first: dict[str, int] = {}
    for number, line in enumerate(lines):
        if shown := normalise(line):
            first.setdefault(shown, number)
    return first


def _blocks(texts: list[str], language: str, advance: Advance) -> Iterator[tuple[str, list[str]]]:
    for first in range(0, len(texts), _SENTENCES_A_FILE):
        yield language, (block := texts[first : first + _SENTENCES_A_FILE])
        advance(len(block))


def candidates_of(texts: Sequence[list[str]], units: Sequence[Tensor]) -> tuple[list[tuple[str, str]], MutualPairs]:
    found = mutual_pairs(*units)
    pairs = [(texts[0][i], texts[1][j]) for i, j in zip(found.sources.tolist(), found.targets.tolist(), strict=True)]
    kept = [row for row, both in enumerate(pairs) if found.margins[row] >= _LEAST_MARGIN and not is_copy(*both)]
    return [pairs[row] for row in kept], MutualPairs(*(column[kept] for column in found))


def mining_features(
    encoder: SentenceEncoder, pairs: Sequence[tuple[str, str]], margins: Tensor, languages: tuple[str, str]
) -> tuple[MiningFeatures, Tensor]:
    """With the judge's probabilities. Only the candidates' tokens are encoded."""
    judged, background = torch.empty(len(pairs), 3), Background.of_sample(encoder, languages)
    for first in range(0, len(pairs), PAIRS_A_ROUND):
        embedded = embed_as_links(encoder, pairs[first : first + PAIRS_A_ROUND], languages, background)
        judged[first : first + PAIRS_A_ROUND] = judge_links(*embedded, background)
    differ = torch.tensor([float(numbers_differ(*both, languages)) for both in pairs])
    return MiningFeatures(margins.clamp(max=2.0), judged[:, WHOLE].logit(1e-4), differ), judged
