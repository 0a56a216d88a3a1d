"""The checks that `filter` rejects pairs by, and that `align` reports for its links."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from torch import Tensor

from ..encoders.text import TextEncoder
from ..formats.documents.document import Link, LinkCheck
from ..formats.languages import normalise
from .embedding import EmbeddedPair, embed_sides
from .pair_features import Background, link_cosine
from .pair_judge import PARTLY, UNRELATED, WHOLE, judge_links
from .pair_rules import NOT_A_TRANSLATION, PairRules

PARTLY_TRANSLATED = "partly translated"
WHOLE_FROM = 0.16  # the judge was fitted on more spoilt pairs than clean ones, and most real pairs are clean
PAIRS_A_ROUND = 1024
Item = TypeVar("Item")


def judged_faults(probabilities: Tensor) -> list[str]:
    if probabilities[WHOLE] >= WHOLE_FROM:
        return []
    return [PARTLY_TRANSLATED if probabilities[PARTLY] > probabilities[UNRELATED] else NOT_A_TRANSLATION]


def check_links(
    links: Sequence[Link],
    texts: Sequence[tuple[str, str]],
    rules: PairRules,
    units: tuple[Tensor, Tensor],
    pair: EmbeddedPair | None,
) -> list[LinkCheck]:
    """No link may be null. Without `pair` there are no token vectors, so only the rules apply."""
    judged = [[] for _ in links] if pair is None else [judged_faults(each) for each in judge_links(pair, links)]
    return [
        LinkCheck(link_cosine(link, units), (*rules.of_form(*both), *faults, *rules.of_content(*both)))
        for link, both, faults in zip(links, texts, judged, strict=True)
    ]


def check_pairs(
    encoder: TextEncoder, entries: Iterable[tuple[Item, tuple[str, str]]], rules: PairRules, languages: tuple[str, str]
) -> Iterator[tuple[Item, LinkCheck]]:
    """Each entry is anything, with its pair. Only a round of them is held at a time."""
    background, waiting = Background.of_sample(encoder, languages), iter(entries)
    while entries_of_round := list(islice(waiting, PAIRS_A_ROUND)):
        of_form = [rules.of_form(*both) for _, both in entries_of_round]
        asked = [both for (_, both), faults in zip(entries_of_round, of_form, strict=True) if not faults]
        checks = _check_by_model(encoder, asked, rules, languages, background)
        for (item, _), faults in zip(entries_of_round, of_form, strict=True):
            yield item, LinkCheck(None, tuple(faults)) if faults else next(checks)


def embed_as_links(
    encoder: TextEncoder, pairs: Sequence[tuple[str, str]], languages: tuple[str, str], background: Background
) -> tuple[EmbeddedPair, list[Link]]:
    sides = embed_sides(encoder, [([normalise(pair[side]) for pair in pairs], languages[side]) for side in (0, 1)])
    source_mean, target_mean = background.sentence_means
    embedded = EmbeddedPair.of(sides[0], sides[1], (source_mean, target_mean))
    return embedded, [Link((row,), (row,)) for row in range(len(pairs))]


def _check_by_model(
    encoder: TextEncoder,
    pairs: Sequence[tuple[str, str]],
    rules: PairRules,
    languages: tuple[str, str],
    background: Background,
) -> Iterator[LinkCheck]:
    embedded, links = embed_as_links(encoder, pairs, languages, background)
    for link, both, probabilities in zip(links, pairs, judge_links(embedded, links, background), strict=True):
        yield LinkCheck(link_cosine(link, embedded.units), (*judged_faults(probabilities), *rules.of_content(*both)))
