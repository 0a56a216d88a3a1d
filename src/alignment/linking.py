"""All links of one embedded document: around those that a person confirmed, and out of order if that is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ..formats.documents.document import Link
from .candidates import Stretch
from .embedding import EmbeddedPair
from .link_lists import between, in_reading_order, null_links
from .link_model import LinkModel
from .reordering import reordered
from .tokens import DEL_COST, align_stretches, end_to_end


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
