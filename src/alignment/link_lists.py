"""Putting together the links that several searches found."""

from bisect import bisect_left
from collections.abc import Iterable

from ..formats.documents.document import Link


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
