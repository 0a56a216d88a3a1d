"""Plain torch modules and their model folders."""

from typing import TYPE_CHECKING

from ..lazy import lazy_names

if TYPE_CHECKING:
    from .plans.graph import GraphEncoder
    from .plans.obedience import ObedienceEncoder
    from .plans.provenance import ProvenanceEncoder
    from .protocol import Encoder
    from .text import TextEncoder

__all__ = ["Encoder", "GraphEncoder", "ObedienceEncoder", "ProvenanceEncoder", "TextEncoder"]

__getattr__ = lazy_names(
    __name__,
    {
        "Encoder": "protocol",
        "GraphEncoder": "plans.graph",
        "ObedienceEncoder": "plans.obedience",
        "ProvenanceEncoder": "plans.provenance",
        "TextEncoder": "text",
    },
)
