"""Predicted links against gold links, by two conventions.

The Jisr recipe treats null links like others. Vecalign's scorer, which papers use, counts them in precision but not
in recall, and has a lax variant in which any overlap on both sides is a hit.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ..formats.documents.document import Document, Link

# The columns of a count: links predicted, those that are gold, gold links; then the last two without null links;
# then the predicted and the gold links that are lax hits.
COUNTS = 7
# Errors come in runs, so a bootstrap resamples stretches of this many links, or shorter ones of a small set.
_STRETCH, _FEWEST_STRETCHES = 10, 10
Pair = tuple[tuple[int, ...], tuple[int, ...]]


def count_links(predicted: Sequence[Link], gold: Sequence[Link], stretch: int | None = None) -> np.ndarray:
    """[stretches, COUNTS], with a row for each `stretch` gold links, which a bootstrap can resample. None: one row."""
    found, wanted = ({link[:2] for link in links if link.source or link.target} for links in (predicted, gold))
    order = [link[:2] for link in gold if link[:2] in wanted]
    row_of = {
        (side, index): position // stretch if stretch else 0
        for position, link in enumerate(order)
        for side in (0, 1)
        for index in link[side]
    }
    counts = np.zeros((max(row_of.values(), default=0) + 1, COUNTS))
    lax_found, lax_wanted = _overlapping(found, wanted), _overlapping(wanted, found)
    for link in found | wanted:
        side = 0 if link[0] else 1
        full, is_found, is_wanted = all(link), link in found, link in wanted
        hit = is_found and is_wanted
        lax = is_found and (hit or link in lax_found), is_wanted and full and link in lax_wanted
        counts[row_of.get((side, link[side][0]), 0)] += is_found, hit, is_wanted, hit and full, is_wanted and full, *lax
    return counts


def stretches_of(predicted: Iterable[Sequence[Link] | None], gold: Sequence[Sequence[Link] | None]) -> np.ndarray:
    """The counts of a set of documents, with a row for each stretch of gold links."""
    stretch, pairs = _stretch_for(gold), zip(predicted, gold, strict=True)
    return np.concatenate([count_links(found or (), wanted or (), stretch) for found, wanted in pairs]).astype(np.int64)


def names_of_stretches(gold: Sequence[Document]) -> list[str]:
    """For each row of `stretches_of`, its document's id and the number of its first link."""
    stretch = _stretch_for([document.links for document in gold])
    counted = ((each.id, len(count_links((), each.links or (), stretch))) for each in gold)
    return [f"{name}/{row * stretch}" for name, rows in counted for row in range(rows)]


def _stretch_for(gold: Sequence[Sequence[Link] | None]) -> int:
    return min(max(sum(len(links or ()) for links in gold) // _FEWEST_STRETCHES, 1), _STRETCH)


def _overlapping(links: set[Pair], others: set[Pair]) -> set[Pair]:
    partners: dict[int, set[int]] = defaultdict(set)
    for source, target in others:
        for index in source:
            partners[index].update(target)
    return {link for link in links if any(not partners[index].isdisjoint(link[1]) for index in link[0])}


def link_figures(counts: np.ndarray) -> dict[str, float]:
    """Figures of one summed row of counts."""
    found, hits, wanted, full_hits, full_wanted, lax_found, lax_wanted = counts.tolist()
    precision, recall = _share(hits, found), _share(hits, wanted)
    return {
        "precision": precision,
        "recall": recall,
        "f1": _f1(precision, recall),
        "vecalign_f1": _f1(precision, _share(full_hits, full_wanted)),
        "vecalign_lax_f1": _f1(_share(lax_found, found), _share(lax_wanted, full_wanted)),
    }


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _f1(precision: float, recall: float) -> float:
    return _share(2 * precision * recall, precision + recall)
