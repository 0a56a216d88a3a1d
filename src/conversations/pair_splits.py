"""Splitting a dev set off pair files, so that training keeps no message of a dev pair."""

from typing import NamedTuple

import numpy as np

from ..splits import split_groups
from .pairs import Pairs
from .prepared import PairFiles


class PairSplit(NamedTuple):
    train: Pairs
    triplets: np.ndarray
    dev: Pairs
    left_out: int  # pairs and triplets that touch both sides


def split_off_dev(files: PairFiles, pairs: Pairs, triplets: np.ndarray, share: float, seed: int) -> PairSplit:
    """Split by conversation, or by first text where the files name none."""
    groups, (rows, labels) = np.array(files.groups, dtype=object), pairs
    held = split_groups(groups[rows[:, 0]], (1 - share, share), seed)[1]
    is_held = np.array([group in held for group in groups])
    is_named = np.array([group.startswith("\0") for group in groups])
    in_dev = is_held[rows[:, 0]] & (is_held | ~is_named)[rows[:, 1]]
    in_train = ~is_held[rows].any(1)
    held_texts = {files.texts[row] for row in np.flatnonzero(is_held)}
    clear = np.array([not held_texts & {files.texts[row] for row in triplet} for triplet in triplets], dtype=bool)
    return PairSplit(
        Pairs(rows[in_train], labels[in_train]),
        triplets[clear],
        Pairs(rows[in_dev], labels[in_dev]),
        int((~in_dev & ~in_train).sum() + (~clear).sum()),
    )
