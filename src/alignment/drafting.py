"""Which stretches of a small model's draft the large model must look at."""

from collections.abc import Collection, Sequence

from ..formats.documents.document import Link
from .candidates import Stretch
from .link_lists import in_reading_order

SURE_FROM = 0.8
# A few doubtful sentences alone give no mean to centre on and no level of chance, so sure ones join them.
_FEWEST_CHECKED = 8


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
