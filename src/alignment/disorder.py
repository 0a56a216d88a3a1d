"""What a monotone alignment cannot express: passages that moved, and texts that are not translations."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..formats.documents.document import Link

_SHORTEST_JUDGED = 5
_SHORTEST_MOVED = 3
_CLEARLY_ALIKE = 0.55


def describe_disorder(links: Sequence[Link], units: tuple[Tensor, Tensor], lines: Sequence[Sequence[int]]) -> list[str]:
    """Warnings for the user. `lines` gives each sentence's 0-based line, on each side."""
    if min(map(len, units)) < _SHORTEST_JUDGED:
        return []
    alike = _alike_above(*units)
    sound = [link for link in links if link.source and link.target and _cosine(link, units) > alike]
    doubtful = [
        np.setdiff1d(np.arange(len(side)), [index for link in sound for index in link[:2][which]])
        for which, side in enumerate(units)
    ]
    moved = _moved_passages(doubtful, units, alike)

    def span(side: int, indices: Sequence[int]) -> str:
        return f"{lines[side][min(indices)] + 1} to {lines[side][max(indices)] + 1}"

    if len(sound) + sum(map(len, moved)) < 0.25 * min(map(len, units)):
        whole = [span(side, [0, len(units[side]) - 1]) for side in (0, 1)]
        return [f"source lines {whole[0]} and target lines {whole[1]} look unrelated. Check the files."]
    return [
        f"source lines {span(0, run[:, 0].tolist())} look reordered: they match target lines "
        f"{span(1, run[:, 1].tolist())}. Move the passage and align again."
        for run in moved
    ]


def _alike_above(source: Tensor, target: Tensor) -> float:
    """A cosine that chance rarely reaches. Medians, so that the true pairs of a short text don't raise it."""
    sample = source[:: len(source) // 200 + 1] @ target[:: len(target) // 200 + 1].T
    middle = sample.median()
    return min(float(middle + 5 * (sample - middle).abs().median()), _CLEARLY_ALIKE)


def _cosine(link: Link, units: tuple[Tensor, Tensor]) -> float:
    source, target = units[0][list(link.source)].sum(0), units[1][list(link.target)].sum(0)
    return float(torch.cosine_similarity(source, target, dim=0))


def _moved_passages(doubtful: list[np.ndarray], units: tuple[Tensor, Tensor], alike: float) -> list[np.ndarray]:
    """Runs of (source, target) sentences that are in no sound link, yet match each other in order."""
    if min(map(len, doubtful)) < _SHORTEST_MOVED:
        return []
    candidates = units[1][doubtful[1]]
    nearest = [(block @ candidates.T).max(1) for block in units[0][doubtful[0]].split(512)]
    cosines, partners = (torch.cat(part).numpy() for part in zip(*nearest, strict=True))
    matches = np.column_stack([doubtful[0], doubtful[1][partners]])[cosines > (alike + _CLEARLY_ALIKE) / 2]
    runs: list[list[np.ndarray]] = []
    for match in matches:
        # The last few runs stay open, so that one stray match does not cut a passage in two.
        run = next((run for run in runs[-3:] if all(0 <= step <= 6 for step in match - run[-1])), None)
        if run is None:
            runs.append([match])
        else:
            run.append(match)
    return [np.array(run) for run in runs if len({int(match[1]) for match in run}) >= _SHORTEST_MOVED]
