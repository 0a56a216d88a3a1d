"""The numbers that describe a candidate link. They are the same whichever side is the source.

Punctuation is not among them: it helps on the corpus that the weights were fitted on, and costs more on others.
A token's *evidence* is how far its best match on the other side rises above chance. Stored link models depend on the
order of the fields.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import regex
from numba import njit

from .embedding import Side
from .evidence import CLEAR_LEVEL, FAINT_LEVEL, MAIN_LEVEL, STRONG_LEVEL
from .profiles import Described, Profile
from .search import Band, cell_at


class LinkFeatures(NamedTuple):
    # The evidence of an average token, counted from each of four levels.
    faint_evidence: float
    evidence: float
    clear_evidence: float
    strong_evidence: float
    evidence_of_weaker_side: float
    cosine: float  # of the two spans
    # The flanks are the sentences just before and just after the other side's span.
    mean_cosine_to_flanks: float
    highest_cosine_to_flank: float
    cosine_of_weakest_sentence: float
    evidence_of_weakest_sentence: float
    preference_for_other_partner: float
    evidence_in_flanks: float
    worst_evidence_in_flanks: float
    cosine_of_first_sentences: float
    cosine_of_last_sentences: float
    stretch: float  # the log of the ratio of the spans' lengths, without its sign
    stretch_for_length: float  # the same stretch is less likely in a long link
    is_one_to_one: float
    log_more_sentences: float
    log_fewer_sentences: float
    log_tokens: float
    log_tokens_of_shortest_sentence: float
    root_of_least_evidence: float
    gain_from_chance: float
    relative_cosine: float  # to that of this document's anchors
    relative_evidence: float


class LinkSizes(NamedTuple):
    """A link's score is a sum of three parts: one for the link, one for each sentence and one for each token."""

    links: float
    sentences: float
    tokens: float


class NullFeatures(NamedTuple):
    """Of leaving a sentence out. Each field holds all sentences of a side."""

    constant: np.ndarray
    log_tokens: np.ndarray
    tokens: np.ndarray
    has_few_letters: np.ndarray
    is_unfinished: np.ndarray
    highest_cosine: np.ndarray


class _Span(NamedTuple):
    """How the sentences on one side of a link relate to those on the other. Evidence is summed over tokens."""

    cosine: float
    tokens: float
    faint_evidence: float
    evidence: float
    clear_evidence: float
    strong_evidence: float
    mean_cosine_to_flanks: float
    highest_cosine_to_flank: float
    weakest_cosine: float
    weakest_evidence: float
    preference: float
    evidence_in_flanks: float
    worst_evidence_in_flanks: float
    shortest: float
    least_evidence: float
    gain_from_chance: float  # a longer span offers each token more to match


SHAPES = np.array(
    [(a, b) for a in range(1, 9) for b in range(1, 9) if min(a, b) == 1 or a + b <= 8 or {a, b} in ({2, 7}, {2, 8})]
)
FEATURES, SIZES, NULL_FEATURES = len(LinkFeatures._fields), len(LinkSizes._fields), len(NullFeatures._fields)
_CELLS_A_BLOCK = 4096
_FINISHED = regex.compile(r"[?؟!:,;،؛、.。…۔।][\W_]*$")


def null_features(side: Side, profile: Profile) -> np.ndarray:
    """[sentences, NULL_FEATURES]."""
    letters = np.array([sum(map(str.isalpha, text[:200])) / len(text[:200]) for text in side.texts])
    features = NullFeatures(
        constant=np.ones(len(side)),
        log_tokens=np.log(profile.tokens),
        tokens=profile.tokens / 30,
        has_few_letters=letters < 0.5,
        is_unfinished=np.array([_FINISHED.search(text[-6:]) is None for text in side.texts]),
        highest_cosine=profile.best,
    )
    return np.column_stack(features).astype(np.float32)


def link_features(described: Described, band: Band) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Blocks of plausible links: their flat places in a [cell, shape] array, and [link, FEATURES + SIZES] numbers."""
    for first in range(0, band.start[-1], _CELLS_A_BLOCK):
        yield _link_block(described, band, SHAPES, first, min(first + _CELLS_A_BLOCK, band.start[-1]))


@njit(cache=True)
def _link_block(
    described: Described, band: Band, shapes: np.ndarray, first: int, last: int
) -> tuple[np.ndarray, np.ndarray]:
    source, target = described.source, described.target
    places = np.empty((last - first) * len(shapes), np.int64)
    rows = np.empty((len(places), FEATURES + SIZES), np.float32)
    count, i = 0, np.searchsorted(band.start, first, side="right") - 1
    for cell in range(first, last):
        i += cell == band.start[i + 1]
        j = band.low[i] + cell - band.start[i]
        for shape in range(len(shapes)):
            a, b = shapes[shape, 0], shapes[shape, 1]
            if cell_at(band, i - a, j - b) < 0:
                continue
            lengths = source.characters[i - a : i].sum() + 10, target.characters[j - b : j].sum() + 10
            stretch = abs(np.log(lengths[0] / lengths[1]))
            if a + b > 3 and stretch > 1.0:
                continue
            one = _summarise(source, i - a, i, target, j - b, j)
            if a + b > 2 and one.cosine < 0.25 * described.usual_cosine:
                continue
            two = _summarise(target, j - b, j, source, i - a, i)
            tokens = one.tokens + two.tokens
            evidence = (one.evidence + two.evidence) / tokens
            features = LinkFeatures(
                faint_evidence=(one.faint_evidence + two.faint_evidence) / tokens,
                evidence=evidence,
                clear_evidence=(one.clear_evidence + two.clear_evidence) / tokens,
                strong_evidence=(one.strong_evidence + two.strong_evidence) / tokens,
                evidence_of_weaker_side=min(one.evidence / one.tokens, two.evidence / two.tokens),
                cosine=one.cosine,
                mean_cosine_to_flanks=(one.mean_cosine_to_flanks + two.mean_cosine_to_flanks) / 2,
                highest_cosine_to_flank=max(one.highest_cosine_to_flank, two.highest_cosine_to_flank),
                cosine_of_weakest_sentence=min(one.weakest_cosine, two.weakest_cosine),
                evidence_of_weakest_sentence=min(one.weakest_evidence, two.weakest_evidence),
                preference_for_other_partner=max(one.preference, two.preference),
                evidence_in_flanks=(one.evidence_in_flanks + two.evidence_in_flanks) / tokens,
                worst_evidence_in_flanks=max(one.worst_evidence_in_flanks, two.worst_evidence_in_flanks),
                cosine_of_first_sentences=np.float64(source.cosines[cell_at(source.reach, i - a, j - b)]),
                cosine_of_last_sentences=np.float64(source.cosines[cell_at(source.reach, i - 1, j - 1)]),
                stretch=stretch,
                stretch_for_length=min(stretch * np.sqrt((lengths[0] + lengths[1]) / 200), 2.0) ** 2,
                is_one_to_one=np.float64(a + b == 2),
                log_more_sentences=np.log(max(a, b)),
                log_fewer_sentences=np.log(min(a, b)),
                log_tokens=np.log(tokens),
                log_tokens_of_shortest_sentence=np.log(min(one.shortest, two.shortest)),
                root_of_least_evidence=min(one.least_evidence, two.least_evidence),
                gain_from_chance=(one.gain_from_chance + two.gain_from_chance) / tokens,
                relative_cosine=one.cosine / max(described.usual_cosine, 0.2),
                relative_evidence=evidence / max(described.usual_evidence, 0.02),
            )
            sizes = LinkSizes(links=1.0, sentences=(a + b) / 2, tokens=tokens / 60)
            for column in range(FEATURES):
                rows[count, column] = features[column]
            for column in range(SIZES):
                rows[count, FEATURES + column] = sizes[column]
            places[count] = cell * len(shapes) + shape
            count += 1
    return places[:count], rows[:count]


@njit(cache=True, fastmath=True)
def _summarise(side: Profile, first: int, end: int, other: Profile, left: int, right: int) -> _Span:
    """How the sentences `first:end` of one side relate to the span `left:right` of the other."""
    length, norm = right - left, other.norms[right, right - left]
    cosine_sum = token_sum = faint = main = clear = strong = before = after = 0.0
    preference = leaked = worst_leak = 0.0
    weakest_cosine = weakest_evidence = shortest = least_evidence = 1e9
    for i in range(first, end):
        row, tokens = side.reach.start[i] - side.reach.low[i], side.tokens[i]
        cosine, closest = 0.0, -1.0
        for j in range(left, right):
            cosine += other.weights[j] * side.cosines[row + j] / norm
            closest = max(closest, side.cosines[row + j])
        cosine_sum += side.weights[i] * cosine
        token_sum += tokens
        span_end = row + right - 1
        inside, leak = side.evidence[span_end, length - 1, MAIN_LEVEL], 0.0
        faint += side.evidence[span_end, length - 1, FAINT_LEVEL]
        main += inside
        clear += side.evidence[span_end, length - 1, CLEAR_LEVEL]
        strong += side.evidence[span_end, length - 1, STRONG_LEVEL]
        if left > 0:
            before += side.weights[i] * side.cosines[row + left - 1]
            leak += side.evidence[span_end, length, MAIN_LEVEL] - inside
        if right < len(other.tokens):
            after += side.weights[i] * side.cosines[row + right]
            leak += side.evidence[span_end + 1, length, MAIN_LEVEL] - inside
        weakest_cosine, weakest_evidence = min(weakest_cosine, cosine), min(weakest_evidence, inside / tokens)
        preference = max(preference, side.best[i] - closest)
        leaked, worst_leak = leaked + leak, max(worst_leak, leak / tokens)
        shortest, least_evidence = min(shortest, tokens), min(least_evidence, np.sqrt(inside))
    own_norm = side.norms[end, end - first]
    return _Span(
        cosine=cosine_sum / own_norm,
        tokens=token_sum,
        faint_evidence=faint,
        evidence=main,
        clear_evidence=clear,
        strong_evidence=strong,
        mean_cosine_to_flanks=(before + after) / 2 / own_norm,
        highest_cosine_to_flank=max(before, after) / own_norm,
        weakest_cosine=weakest_cosine,
        weakest_evidence=weakest_evidence,
        preference=preference,
        evidence_in_flanks=leaked,
        worst_evidence_in_flanks=worst_leak,
        shortest=shortest,
        least_evidence=least_evidence,
        gain_from_chance=token_sum * np.log(length),
    )
