"""Judging pairs that come without their documents."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from ..alignment.embedding import EmbeddedPair, embed_sides
from ..alignment.pair_features import Background, link_cosine
from ..alignment.pair_judge import judge_links, judged_faults
from ..alignment.pair_rules import PairRules
from ..encoders.text import SentenceEncoder
from ..formats.documents.document import Link, LinkCheck
from ..formats.languages import normalise

PAIRS_A_ROUND = 1024
Item = TypeVar("Item")


def check_pairs(
    encoder: SentenceEncoder,
    entries: Iterable[tuple[Item, tuple[str, str]]],
    rules: PairRules,
    languages: tuple[str, str],
) -> Iterator[tuple[Item, LinkCheck]]:
    """Each entry is anything, with its pair. Only a round of them is held at a time."""
    background, waiting = Background.of_sample(encoder, languages), iter(entries)
    while entries_of_round := list(islice(waiting, PAIRS_A_ROUND)):
        of_form = [rules.of_form(*both) for _, both in entries_of_round]
        asked = [both for (_, both), faults in zip(entries_of_round, of_form, strict=True) if not faults]
        if asked:
            embedded, links = embed_as_links(encoder, asked, languages, background)
            judged = zip(links, judge_links(embedded, links, background), strict=True)
        for (item, both), faults in zip(entries_of_round, of_form, strict=True):
            if faults:
                yield item, LinkCheck(None, tuple(faults))
            else:
                link, probabilities = next(judged)
                problems = (*judged_faults(probabilities), *rules.of_content(*both))
                yield item, LinkCheck(link_cosine(link, embedded.units), problems)


def embed_as_links(
    encoder: SentenceEncoder, pairs: Sequence[tuple[str, str]], languages: tuple[str, str], background: Background
) -> tuple[EmbeddedPair, list[Link]]:
    sides = embed_sides(encoder, [([normalise(pair[side]) for pair in pairs], languages[side]) for side in (0, 1)])
    source_mean, target_mean = background.sentence_means
    embedded = EmbeddedPair.of(sides[0], sides[1], (source_mean, target_mean))
    return embedded, [Link((row,), (row,)) for row in range(len(pairs))]
