"""The similarity label, and the pairs and triplets that are drawn from conversations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..bounds import NonNegative, require
from ..defaults import defaults_of
from ..errors import InputError
from ..splits import split_groups
from .messages import Messages

_DEFAULTS = defaults_of("data/conversations")
WEIGHTS = tuple(_DEFAULTS["weights"])
SPLITS = ("train", "dev", "test")
_PAIRS_SCORED = 6000
# Labels lie in a narrow range, so a triplet's positive and negative are set apart by quantiles.
_TRIPLET_QUANTILES = (0.4, 0.6)


class Pairs(NamedTuple):
    rows: np.ndarray  # [pairs, 2]
    labels: np.ndarray


@dataclass(frozen=True)
class PairSettings:
    weights: Sequence[float] = WEIGHTS
    sample_rate: float = _DEFAULTS["sample_rate"]
    negative_ratio: float = _DEFAULTS["negative_ratio"]  # the share of pairs that span two conversations
    max_pairs: int = _DEFAULTS["max_pairs"]  # from within one conversation
    min_similarity: float = 0.0
    max_similarity: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.weights, list | tuple) or len(self.weights) != 4:
            raise InputError(f"The weights are {self.weights!r}. Give four numbers, for x, y, z and t.")
        for weight in self.weights:
            require("Each weight", weight, NonNegative)

    def similarity(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.exp(-np.sqrt(np.square(first - second) @ np.asarray(self.weights, dtype=float)))


def split_conversations(messages: Messages, dev_share: float, test_share: float, seed: int) -> dict[str, list[int]]:
    shares = (round(1 - dev_share - test_share, 9), dev_share, test_share)
    if len(messages.conversations) < (needed := sum(share > 0 for share in shares)):
        raise InputError(
            f"Too few conversations to split: there are {len(messages.conversations)}, and {needed} splits need one "
            "each. Import more, or set a split's share to 0."
        )
    parts = split_groups((each.id for each in messages.conversations), shares, seed)
    if shares[0] > 0 and not parts[0]:
        raise InputError("Too few conversations to split: none is left for training. Import more, or raise its share.")
    if shares[0] <= 0:  # what rounding left over
        parts[1 if dev_share else 2] |= parts[0]
        parts[0] = set()
    return {
        split: [number for number, each in enumerate(messages.conversations) if each.id in part]
        for split, part in zip(SPLITS, parts, strict=True)
    }


def draw_pairs(
    messages: Messages, conversations: Sequence[int], settings: PairSettings, rng: np.random.Generator
) -> Pairs:
    def labelled(rows: np.ndarray) -> Pairs:
        labels = settings.similarity(*messages.coordinates[rows.T])
        kept = (labels >= settings.min_similarity) & (labels <= settings.max_similarity)
        return Pairs(rows[kept], labels[kept])

    drawn = [np.empty((0, 2), dtype=np.int64)]
    for number in conversations:
        first, size = messages.starts[number], int(messages.starts[number + 1] - messages.starts[number])
        every = size * (size - 1) // 2
        # Pairs are numbered and drawn by number, so that a long conversation's pairs are never listed.
        numbers = rng.choice(every, min(rng.binomial(every, settings.sample_rate), settings.max_pairs), replace=False)
        later = ((1 + np.sqrt(1 + 8 * numbers)) // 2).astype(np.int64)
        drawn.append(first + np.column_stack([numbers - later * (later - 1) // 2, later]))
    within = labelled(np.concatenate(drawn))
    wanted = round(len(within.rows) * settings.negative_ratio / (1 - settings.negative_ratio))
    rows, found = messages.rows_of(conversations), np.empty((0, 2), dtype=np.int64)
    for _ in range(20 if len(conversations) > 1 else 0):  # a narrow range of labels takes several rounds
        if len(found) < wanted:
            candidates = np.sort(rng.choice(rows, (2 * wanted, 2)), axis=1)
            apart = candidates[messages.conversation[candidates[:, 0]] != messages.conversation[candidates[:, 1]]]
            found = np.unique(np.concatenate([found, labelled(apart).rows]), axis=0)
    return labelled(rng.permutation(np.concatenate([within.rows, rng.permutation(found)[:wanted]])))


def scoring_pairs(messages: Messages, conversations: Sequence[int], settings: PairSettings) -> Pairs:
    """The same pairs in training, in `evaluate` and in the benchmarks."""
    rows, labels = draw_pairs(messages, conversations, settings, np.random.default_rng(0))
    return Pairs(rows[:_PAIRS_SCORED], labels[:_PAIRS_SCORED])


def require_spread(labels: np.ndarray, name: str) -> None:
    if len(labels) < 3:
        raise InputError(
            f"{name} gives {len(labels)} pairs, too few for a correlation. Give more conversations or pairs."
        )
    if np.ptp(labels) < 1e-9:
        raise InputError(f"The labels of {name} are constant: all are {labels[0]:g}. Check the data and the weights.")


def draw_triplets(pairs: Pairs, rng: np.random.Generator) -> np.ndarray:
    """[triplets, 3]: each close pair whose anchor is also in a distant pair, with that partner as the negative."""
    if not len(pairs.labels):
        return np.empty((0, 3), dtype=np.int64)
    low, high = np.quantile(pairs.labels, _TRIPLET_QUANTILES)
    close, distant = pairs.rows[(pairs.labels >= high) & (pairs.labels > low)], pairs.rows[pairs.labels <= low]
    distant = np.concatenate([distant, distant[:, ::-1]])
    distant = distant[distant[:, 0].argsort(kind="stable")]
    close = rng.permuted(close, axis=1)
    first, last = (np.searchsorted(distant[:, 0], close[:, 0], side) for side in ("left", "right"))
    usable = last > first
    return np.column_stack([close[usable], distant[rng.integers(first[usable], last[usable]), 1]])
