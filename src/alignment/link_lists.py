"""Putting together the links that several searches found, such as a draft and the checks of its doubtful stretches."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate, pairwise

from ..formats.documents.document import Link
from .candidates import Stretch

SURE_FROM = 0.8
# A few doubtful sentences alone give no mean to centre on and no level of chance, so sure ones join them.
_FEWEST_CHECKED = 8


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


def doubtful_stretches(draft: Sequence[Link], confirmed: Collection[Link] = ()) -> list[Stretch]:
    """Runs of doubtful links, and the neighbours of doubtful null links, which may be where those belong."""
    checked = [link.score < SURE_FROM for link in draft]
    for place, link in enumerate(draft):
        if link.is_null and link.score < SURE_FROM:
            _mark_around(checked, place)
    while 0 < sum(checked) < min(_FEWEST_CHECKED, len(draft)):
        for place in [place for place, is_checked in enumerate(checked) if is_checked]:
            _mark_around(checked, place)
    runs: list[Stretch] = []
    goes_on = False
    for link, is_checked in zip(draft, checked, strict=True):
        if is_checked and link not in confirmed:
            if not goes_on or (link.target and runs[-1].target and link.target[0] != runs[-1].target[-1] + 1):
                runs.append(Stretch([], []))
            runs[-1].source.extend(link.source)
            runs[-1].target.extend(link.target)
        goes_on = is_checked and link not in confirmed
    return [Stretch(sorted(run.source), sorted(run.target)) for run in runs if all(run)]


def _mark_around(checked: list[bool], place: int) -> None:
    for near in range(max(place - 1, 0), min(place + 2, len(checked))):
        checked[near] = True


def with_checked(draft: Sequence[Link], checked: Sequence[Link]) -> list[Link]:
    """The draft, with the links of the checked stretches in place of its own."""
    source, target = {i for link in checked for i in link.source}, {j for link in checked for j in link.target}
    kept = [link for link in draft if source.isdisjoint(link.source) and target.isdisjoint(link.target)]
    return in_reading_order([*kept, *checked])
