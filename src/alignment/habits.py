"""A translator's habits, which decide whether a sentence without a clear partner was left out or loosely rendered."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..formats.documents.document import Link

_USUAL_OMISSIONS, _USUAL_ONE_TO_ONE = 0.05, 0.66  # shares of the links in the dev gold sets
_USUAL_LINKS = 30  # are counted with a document's own, so that a short one stays near the usual


class Habits(NamedTuple):
    """Each is the log of a share of the document's links, over the usual share."""

    omits: float = 0.0
    keeps_sentences: float = 0.0


def habits_of(links: Sequence[Link]) -> Habits:
    """A run of null links counts once, since a missing chapter says nothing of the rest."""
    full = [link for link in links if not link.is_null]
    omissions = sum(link.is_null and not (place and links[place - 1].is_null) for place, link in enumerate(links))
    one_to_one = sum(len(link.source) == len(link.target) == 1 for link in full)
    total = len(full) + omissions + _USUAL_LINKS
    return Habits(
        omits=math.log((omissions / _USUAL_OMISSIONS + _USUAL_LINKS) / total),
        keeps_sentences=math.log((one_to_one / _USUAL_ONE_TO_ONE + _USUAL_LINKS) / total),
    )
