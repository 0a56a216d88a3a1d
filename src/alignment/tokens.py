"""The `tokens` aligner: the stages in their order, with wider candidates wherever the path needs them."""

from torch import Tensor

from ..formats.documents.document import Link
from .candidates import monotone_candidates, rows_at_edge
from .decoding import decode_monotone
from .embedding import EmbeddedPair, Side
from .link_model import LinkModel, bundled_link_model
from .scores import score_links

DEL_COST = 0.0
_WIDENINGS = 3
# A widening that a handful of rows ask for is not worth scoring a book again.
_ROWS_AT_EDGE_TOLERATED = 1 / 500


def align_tokens(
    sides: tuple[Side, Side], units: tuple[Tensor, Tensor], del_cost: float, model: LinkModel | None = None
) -> list[Link]:
    """The first two arguments are the fields of an `EmbeddedPair`. The default model is the bundled one."""
    pair, candidates = EmbeddedPair(sides, units), monotone_candidates(*units)
    for _ in range(_WIDENINGS + 1):
        decoded = decode_monotone(score_links(pair, candidates, model or bundled_link_model(), del_cost))
        at_edge = rows_at_edge(candidates.band, decoded.path)
        if len(at_edge) <= len(sides[0]) * _ROWS_AT_EDGE_TOLERATED:
            break
        candidates = candidates.widened(at_edge)
    return decoded.links
