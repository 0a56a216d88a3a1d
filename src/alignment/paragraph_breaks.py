"""What the paragraphs of running text say about its links. The weights are set by hand: no gold has paragraphs."""

import numpy as np

from .embedding import Side

_OPENS_BOTH, _OPENS_ONE, _HOLDS_A_BREAK = 1.0, -0.25, -1.5  # log-odds
_MOST_UNEQUAL = 1.5


def are_comparable(sides: tuple[Side, Side]) -> bool:
    """Whether the translation kept its source's paragraphs, and they say more than its sentences do."""
    counts = [0 if side.paragraphs is None else len(np.unique(side.paragraphs)) for side in sides]
    has_long_ones = all(1 < count < 0.8 * len(side) for count, side in zip(counts, sides, strict=True))
    return has_long_ones and max(counts) <= _MOST_UNEQUAL * min(counts)


def paragraph_evidence(sides: tuple[Side, Side], begins: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The log-odds to add to each link. `begins` and `ends` are [2, links]."""
    opens, breaks = [], []
    for side, first, end in zip(sides, begins, ends, strict=True):
        assert side.paragraphs is not None
        opens.append((first == 0) | (side.paragraphs[first] != side.paragraphs[first - 1]))
        breaks.append(side.paragraphs[end - 1] != side.paragraphs[first])
    return (
        _OPENS_BOTH * (opens[0] & opens[1])
        + _OPENS_ONE * (opens[0] ^ opens[1])
        + _HOLDS_A_BREAK * (breaks[0] | breaks[1])
    )
