"""Putting together the links that several searches found."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from ..formats.documents.document import Link
from .candidates import Stretch


def in_reading_order(links: Iterable[Link]) -> list[Link]:
    """In the source's order. A link with no source follows the one that holds the target sentence before it."""
    links = list(links)
    placed = sorted((j, link.source[0]) for link in links if link.source for j in link.target)

    def place(link: Link) -> tuple[int, int]:
        if link.source:
            return link.source[0], -1
        before = bisect_left(placed, (link.target[0],))
        return placed[before - 1][1] if before else -1, link.target[0]

    return sorted(links, key=place)


def null_links(stretch: Stretch) -> list[Link]:
    return [Link((i,), ()) for i in stretch.source] + [Link((), (j,)) for j in stretch.target]


def outside(stretch: Stretch, links: Sequence[Link]) -> Stretch:
    """The sentences that are in none of the links."""
    source, target = {i for link in links for i in link.source}, {j for link in links for j in link.target}
    return Stretch([i for i in stretch.source if i not in source], [j for j in stretch.target if j not in target])


def between(stretch: Stretch, links: Sequence[Link]) -> list[Stretch]:
    """What is `outside` the links, cut at each of them that has both sides and crosses no other."""
    rest, full = outside(stretch, links), sorted(link for link in links if not link.is_null)
    in_target_order = sorted(full, key=lambda link: link.target)
    highest = accumulate((link.target for link in full), max)
    cuts = [
        (bisect_left(rest.source, link.source[0]), bisect_left(rest.target, link.target[0]))
        for link, same_place, top in zip(full, in_target_order, highest, strict=True)
        if link == same_place and link.target == top
    ]
    corners = [(0, 0), *cuts, (len(rest.source), len(rest.target))]
    return [Stretch(rest.source[i:end], rest.target[j:stop]) for (i, j), (end, stop) in pairwise(corners)]
