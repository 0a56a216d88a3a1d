"""Splitting by group, so that related rows never end up on two sides."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import xxhash


def split_groups(groups: Iterable[str], shares: Sequence[float], seed: int) -> list[set[str]]:
    """Deal the distinct groups into one part for each share. The first part takes what the others leave.

    Each of the others gets at least one group if its share is above 0. The order of the input does not matter.
    """
    order = sorted(set(groups), key=lambda group: xxhash.xxh3_64_intdigest(f"{seed} {group}".encode()))
    sizes = [max(round(share * len(order)), 1) if share > 0 else 0 for share in shares[1:]]
    ends = [0, *accumulate(sizes)]
    return [set(order[ends[-1] :]), *(set(order[first:last]) for first, last in pairwise(ends))]
