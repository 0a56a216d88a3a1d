"""The links that no monotone path holds: passages that moved, exchanged sentences, and captions inside a sentence.

The monotone links come first. What they leave unexplained is matched across the whole document and taken out, and
the rest is aligned again.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from ..formats.documents.document import Link
from ..formats.documents.wrapping import ends_a_sentence
from .candidates import Stretch
from .disorder import alike_above, runs_of
from .embedding import EmbeddedPair
from .link_lists import null_links, outside
from .neighbours import nearest
from .pair_features import link_cosine
from .pair_judge import WHOLE, judge_links

AlignStretches = Callable[[Sequence[Stretch]], list[Link]]

_CLEARLY_ALIKE = 0.55
_CLEARLY_BETTER = 0.2  # than the cosine of a sentence to its partner on the monotone path
_FAR_BETTER = 0.4  # for a lone sentence to leave its only partner
_UNMISTAKABLE = _CLEARLY_ALIKE + _CLEARLY_BETTER  # for it to leave a sure link at both of its ends
_LIKELY_WHOLE = 1 / 3  # about even odds, since most of the judge's examples were spoilt
_LIKELY_LINK, _SURE_LINK = 0.5, 0.9
_REACH = 4  # sentences by which a passage may go on past its outermost match
_SURE_PASSAGE = 3  # matches
_FEWEST_CHARACTERS = 30  # of a sentence that moved alone
_SHARE_OF_SHUFFLED = 0.25
_LONGEST_CAPTION = 6


def reordered(pair: EmbeddedPair, links: list[Link], align: AlignStretches) -> list[Link]:
    """`links` are the monotone links of some of the pair's sentences. The result holds the same sentences."""
    alike, everything = alike_above(*pair.units), _sentences_of(links)
    passages = [*_moved(pair, links, alike, align), *([link] for link in _exchanged(links, pair.units))]
    if moved := [link for passage in passages for link in passage]:
        links = align([rest := outside(everything, moved)])
        moved = _with_their_ends(passages, links, align)
        if outside(everything, moved) != rest:
            links = align([outside(everything, moved)])
    captions = list(_captions(pair, links, alike))
    while captions:  # until each one that is taken out lies inside a link
        tried = align([outside(everything, [*moved, *captions])])
        if (inside := _inside_a_link(captions, tried, pair.units)) == captions:
            links = inside + tried
            break
        captions = inside
    # Taking a passage out may have made neighbours of more that changed places.
    return [each for link in [*links, *moved] for each in [*_exchanged([link], pair.units)] or [link]]


def _sentences_of(links: Sequence[Link]) -> Stretch:
    return Stretch(sorted(i for link in links for i in link.source), sorted(j for link in links for j in link.target))


def _exchanged(links: Sequence[Link], units: tuple[Tensor, Tensor]) -> Iterator[Link]:
    """Neighbours that changed places look to the monotone path like one link with as many sentences a side."""
    for link in (link for link in links if len(link.source) == len(link.target) > 1):
        cosines = units[0][list(link.source)] @ units[1][list(link.target)].T
        best, partners = cosines.max(1)
        gains = (best - cosines.diagonal())[partners != torch.arange(len(partners))]
        is_one_to_one = len(partners.unique()) == len(partners) and best.min() > _CLEARLY_ALIKE
        if is_one_to_one and len(gains) and gains.min() > _CLEARLY_BETTER:
            for i, partner in zip(link.source, partners.tolist(), strict=True):
                yield Link((i,), (link.target[partner],), link.score)


def _moved(pair: EmbeddedPair, links: list[Link], alike: float, align: AlignStretches) -> Iterator[list[Link]]:
    own = _cosines_to_partners(pair.units, links, reach=0)
    matches = _matches(pair.units, own, alike)
    is_shuffled = len(matches) > _SHARE_OF_SHUFFLED * min(map(len, pair.sides))
    runs = sorted(runs_of(matches), key=len, reverse=True)
    free = [
        set(np.flatnonzero(side < _CLEARLY_ALIKE).tolist()) - set(matches[:, which]) for which, side in enumerate(own)
    ]
    stretches = [Stretch(*(_passage(run[:, which].tolist(), free[which]) for which in (0, 1))) for run in runs]
    found = align(stretches)
    full = [link for link in found if not link.is_null]
    is_whole = dict(zip(full, (judge_links(pair, full)[:, WHOLE] > _LIKELY_WHOLE).tolist(), strict=True))
    stretch_of = {
        (which, row): number for number, each in enumerate(stretches) for which in (0, 1) for row in each[which]
    }
    holders = {(which, row): link for link in links for which in (0, 1) for row in link[:2][which]}
    for number, group in groupby(
        found, lambda link: stretch_of[(0, link.source[0]) if link.source else (1, link.target[0])]
    ):
        passage, matched = list(group), set(runs[number][:, 0].tolist())
        if len(matched) >= _SURE_PASSAGE:
            sound = [
                at for at, link in enumerate(passage) if not link.is_null and link_cosine(link, pair.units) > alike
            ]
            yield passage[sound[0] : sound[-1] + 1] if sound else []
        else:
            whole = [link for link in passage if is_whole.get(link) and matched.intersection(link.source)]
            yield [
                link
                for link in whole
                if is_shuffled or (_is_distinctive(link, pair) and _is_not_missed(link, holders, pair.units))
            ]


def _is_distinctive(link: Link, pair: EmbeddedPair) -> bool:
    """A novel says "Oh!" and "he said" many times, so such a match far away proves nothing."""
    lengths = [sum(len(side.texts[row]) for row in rows) for side, rows in zip(pair.sides, link[:2], strict=True)]
    return max(lengths) >= _FEWEST_CHARACTERS and link_cosine(link, pair.units) > _CLEARLY_ALIKE


def _is_not_missed(moved: Link, holders: dict[tuple[int, int], Link], units: tuple[Tensor, Tensor]) -> bool:
    """Whether the monotone links lose nothing by it. People repeat themselves, and translators vary their words."""
    left = {link for which in (0, 1) for row in moved[:2][which] if not (link := holders[which, row]).is_null}
    if sum(link.score > _SURE_LINK for link in left) > 1 and link_cosine(moved, units) < _UNMISTAKABLE:
        return False
    for link in left:
        rest = Link(tuple(set(link.source) - set(moved.source)), tuple(set(link.target) - set(moved.target)))
        cosine = link_cosine(link, units)
        if cosine > (link_cosine(moved, units) - _FAR_BETTER if rest.is_null else link_cosine(rest, units)):
            return False
    return True


def _with_their_ends(passages: list[list[Link]], rest: list[Link], align: AlignStretches) -> list[Link]:
    """Each long passage, aligned again with the sentences beside it that the rest has no partner for."""
    unlinked = [set(side) for side in _sentences_of([link for link in rest if link.is_null])]
    stretches = [
        Stretch(*(_passage(rows, free, math.inf) for rows, free in zip(_sentences_of(passage), unlinked, strict=True)))
        for passage in passages
        if len(passage) >= _SURE_PASSAGE
    ]
    return [*align(stretches), *(link for passage in passages if len(passage) < _SURE_PASSAGE for link in passage)]


def _cosines_to_partners(units: tuple[Tensor, Tensor], links: Sequence[Link], reach: int) -> list[np.ndarray]:
    """Each sentence's highest cosine to the other side of its link, and of the `reach` full links around it.

    It is infinite for a sentence that is in none of the links, so that nothing is done with it.
    """
    own = [np.full(len(side), np.inf) for side in units]
    full, before = [link for link in links if not link.is_null], 0
    for link in links:
        near = full[max(before - reach, 0) : before + reach + (not link.is_null)]
        before += not link.is_null
        for which in (0, 1):
            rows, partners = list(link[:2][which]), [row for each in near for row in each[:2][1 - which]]
            own[which][rows] = (units[which][rows] @ units[1 - which][partners].T).amax(1).numpy() if partners else 0.0
    return own


def _matches(units: tuple[Tensor, Tensor], own: list[np.ndarray], alike: float) -> np.ndarray:
    """[matches, 2]: sentences that are each other's nearest, and far more alike than their partners are."""
    sources, targets = (np.flatnonzero(side < _CLEARLY_ALIKE) for side in own)
    if not (len(sources) and len(targets)):
        return np.empty((0, 2), np.int64)
    cosines, partners = (part[:, 0].numpy() for part in nearest(units[0][sources], units[1][targets], 1))
    chosen_back = nearest(units[1][targets], units[0][sources], 1)[1][:, 0].numpy()
    to_beat = np.maximum(np.maximum(own[0][sources], own[1][targets[partners]]) + _CLEARLY_BETTER, alike)
    is_match = (chosen_back[partners] == np.arange(len(sources))) & (cosines > to_beat)
    return np.column_stack([sources, targets[partners]])[is_match]


def _passage(matched: list[int], free: set[int], reach: float = _REACH) -> list[int]:
    """The matched sentences of one side, with the unexplained ones among and around them, which leave `free`."""
    first, last = min(matched), max(matched)
    while first - 1 in free and min(matched) - first < reach:
        first -= 1
    while last + 1 in free and last - max(matched) < reach:
        last += 1
    rows = [row for row in range(first, last + 1) if row in free]
    free.difference_update(rows)
    return sorted([*rows, *matched])


def _captions(pair: EmbeddedPair, links: list[Link], alike: float) -> Iterator[Link]:
    """Sentences that resemble nothing near them, between the two parts of a sentence that was broken off."""
    for which, (side, cosines) in enumerate(zip(pair.sides, _cosines_to_partners(pair.units, links, 2), strict=True)):
        for is_foreign, group in groupby(range(len(side)), (cosines < alike).__getitem__):
            rows = list(group)
            if is_foreign and len(rows) > 1 and _ends_in_the_second_part(side.texts, rows):
                rows.pop()
            if is_foreign and len(rows) <= _LONGEST_CAPTION and rows[0] > 0 and rows[-1] + 1 < len(side):
                before = side.texts[rows[0] - 1]
                if not ends_a_sentence(before) and not before.endswith((":", ";")):
                    yield from null_links(Stretch(rows, []) if which == 0 else Stretch([], rows))


def _ends_in_the_second_part(texts: Sequence[str], rows: list[int]) -> bool:
    """A short part resembles its translation too little to stand out from the caption, but it begins in lower case."""
    last, *following = (text[:1].islower() for text in texts[rows[-1] : rows[-1] + 2])
    return last and not any(following)


def _inside_a_link(captions: list[Link], links: Sequence[Link], units: tuple[Tensor, Tensor]) -> list[Link]:
    """The captions in the gap of a likely link, whose sides are more alike without them."""
    gaps: tuple[set[int], set[int]] = set(), set()
    for link in (link for link in links if not link.is_null and link.score > _LIKELY_LINK):
        source, target = (tuple(range(rows[0], rows[-1] + 1)) for rows in link[:2])
        filled = Link(source, target)
        if filled[:2] != link[:2] and link_cosine(link, units) > link_cosine(filled, units):
            gaps[0].update(filled.source)
            gaps[1].update(filled.target)
    return [link for link in captions if gaps[0].intersection(link.source) or gaps[1].intersection(link.target)]
