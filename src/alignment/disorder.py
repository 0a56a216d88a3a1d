"""What a monotone alignment cannot express: passages that moved, and texts that are not translations."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from ..formats.documents.document import Link
from .neighbours import nearest
from .pair_features import link_cosine

_SHORTEST_JUDGED = 5
_SHORTEST_MOVED = 3
_CLEARLY_ALIKE = 0.55
_SHARE_SHUFFLED = 0.3


def describe_disorder(
    links: Sequence[Link], units: tuple[Tensor, Tensor], lines: Sequence[Sequence[int]], is_monotone: bool
) -> list[str]:
    """Warnings for the user. `lines` gives each sentence's 0-based line, on each side."""
    if min(map(len, units)) < _SHORTEST_JUDGED:
        return []
    alike = alike_above(*units)
    sound = [link for link in links if link.source and link.target and link_cosine(link, units) > alike]
    doubtful = [
        np.setdiff1d(np.arange(len(side)), [index for link in sound for index in link[:2][which]])
        for which, side in enumerate(units)
    ]
    matches = _matches(doubtful, units, alike)
    moved = [run for run in runs_of(matches) if len(set(run[:, 1].tolist())) >= _SHORTEST_MOVED]

    def span(side: int, indices: Sequence[int]) -> str:
        return f"{lines[side][min(indices)] + 1} to {lines[side][max(indices)] + 1}"

    whole = "source lines {} and target lines {}".format(*(span(side, [0, len(units[side]) - 1]) for side in (0, 1)))
    shorter = min(map(len, units))
    advice = "Align again without --no-reorder or --aligner spans" if is_monotone else "Check those links"
    if len(matches) - sum(map(len, moved)) >= max(_SHORTEST_MOVED, _SHARE_SHUFFLED * shorter):
        return [f"{whole} look reordered throughout. {advice}, or use nearkin mine."]
    # A weak encoder finds few links of a free translation sound, but more of them fair than chance would.
    faintly_alike = alike_above(*units, deviations=3)
    fair = sum(not link.is_null and link_cosine(link, units) > faintly_alike for link in links)
    if len(sound) + sum(map(len, moved)) < 0.25 * shorter and fair < 0.4 * shorter:
        return [f"{whole} look unrelated. Check the files."]
    return [
        f"source lines {span(0, run[:, 0].tolist())} look reordered: they match target lines "
        f"{span(1, run[:, 1].tolist())}. {advice}."
        for run in moved
    ]


def alike_above(source: Tensor, target: Tensor, deviations: float = 5) -> float:
    """A cosine that chance rarely reaches. Medians, so that the true pairs of a short text don't raise it."""
    sample = source[:: len(source) // 200 + 1] @ target[:: len(target) // 200 + 1].T
    middle = sample.median()
    return min(float(middle + deviations * (sample - middle).abs().median()), _CLEARLY_ALIKE)


def _matches(doubtful: list[np.ndarray], units: tuple[Tensor, Tensor], alike: float) -> np.ndarray:
    """[matches, 2]: source and target sentences that are in no sound link, yet are clearly alike."""
    if min(map(len, doubtful)) < _SHORTEST_MOVED:
        return np.empty((0, 2), np.int64)
    cosines, partners = (part[:, 0].numpy() for part in nearest(units[0][doubtful[0]], units[1][doubtful[1]], 1))
    return np.column_stack([doubtful[0], doubtful[1][partners]])[cosines > (alike + _CLEARLY_ALIKE) / 2]


def runs_of(matches: np.ndarray) -> list[np.ndarray]:
    """[matches, 2] in the source's order, grouped into the runs that go on in the target too."""
    runs: list[list[np.ndarray]] = []
    for match in matches:
        # The last few runs stay open, so that one stray match does not cut a passage in two.
        run = next((run for run in runs[-3:] if all(0 <= step <= 6 for step in match - run[-1])), None)
        if run is None:
            runs.append([match])
        else:
            run.append(match)
    return [np.array(run) for run in runs]
