"""The `tokens` aligner: its stages in their order, around the links that a person confirmed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from torch import Tensor

from ..formats.documents.document import Link
from .candidates import NO_SEAMS, Stretch, monotone_candidates, rows_at_edge
from .embedding import EmbeddedPair, Side
from .link_lists import between, in_reading_order, null_links
from .link_model import LinkModel, bundled_link_model, habits_of
from .reordering import reordered
from .scores import Decoded, LinkScores, decode_monotone, score_links

DEL_COST = 0.0
_WIDENINGS = 3
# A widening that a handful of rows ask for is not worth scoring a book again.
_ROWS_AT_EDGE_TOLERATED = 1 / 500


def align_tokens(
    sides: tuple[Side, Side],
    units: tuple[Tensor, Tensor],
    del_cost: float,
    model: LinkModel | None = None,
    seams: np.ndarray = NO_SEAMS,
) -> list[Link]:
    """The first two arguments are the fields of an `EmbeddedPair`. The default model is the bundled one."""
    pair, candidates = EmbeddedPair(sides, units), monotone_candidates(*units, seams=seams)
    model = model or bundled_link_model()
    for _ in range(_WIDENINGS + 1):
        decoded = _decode_by_habits(score_links(pair, candidates, model), model, del_cost)
        at_edge = rows_at_edge(candidates.band, decoded.path)
        if len(at_edge) <= len(sides[0]) * _ROWS_AT_EDGE_TOLERATED:
            break
        candidates = candidates.widened(at_edge)
    return decoded.links


def _decode_by_habits(scores: LinkScores, model: LinkModel, del_cost: float) -> Decoded:
    """A first path shows the habits. It leaves out `del_cost`, whose effect they would otherwise multiply."""
    bonus = model.null_bonus(habits_of(decode_monotone(scores).links)).item() if model.habits.any() else 0.0
    return decode_monotone(scores.with_null_bonus(bonus - del_cost))


def end_to_end(stretches: Sequence[Stretch]) -> Stretch:
    return Stretch([i for each in stretches for i in each.source], [j for each in stretches for j in each.target])


def align_stretches(
    pair: EmbeddedPair, stretches: Sequence[Stretch], del_cost: float, model: LinkModel | None = None
) -> list[Link]:
    """The links within each stretch, in one search. `pair` holds only their sentences, as `end_to_end` orders them."""
    seams = np.cumsum([(len(each.source), len(each.target)) for each in stretches], axis=0)[:-1]
    links = align_tokens(pair.sides, pair.units, del_cost, model, seams)
    source, target = end_to_end(stretches)
    return [link.renumbered(source, target) for link in links]


@dataclass(frozen=True)
class Linker:
    del_cost: float = DEL_COST
    model: LinkModel | None = None
    reorder: bool = False

    def __call__(self, pair: EmbeddedPair, confirmed: Sequence[Link] = ()) -> list[Link]:
        everything = Stretch(*(list(range(len(side))) for side in pair.sides))
        links = self.within(pair, between(everything, confirmed))
        if self.reorder:
            links = reordered(pair, links, partial(self.within, pair))
        return in_reading_order([*links, *confirmed]) if confirmed or self.reorder else links

    def within(self, pair: EmbeddedPair, stretches: Sequence[Stretch]) -> list[Link]:
        """The monotone links of each stretch."""
        links = [link for stretch in stretches if not all(stretch) for link in null_links(stretch)]
        if two_sided := [stretch for stretch in stretches if all(stretch)]:
            links += align_stretches(pair.select(*end_to_end(two_sided)), two_sided, self.del_cost, self.model)
        return links
