"""Splitting by group, so that related rows never end up on two sides."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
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


def stratified_sample(groups: Sequence[str], strata: Sequence[Hashable], share: float, seed: int) -> set[str]:
    """That share of each stratum's distinct groups, and at least one, except from a stratum that has only one.

    `groups` and `strata` have an entry for each row. A group counts in the stratum of its first row.

    >>> sorted(stratified_sample("abcde", "xxyyz", 0.1, seed=0))
    ['a', 'd']
    """
    members, seen = defaultdict(list), set()
    for group, stratum in zip(groups, strata, strict=True):
        if group not in seen:
            seen.add(group)
            members[stratum].append(group)
    return {
        group for own in members.values() if len(own) > 1 for group in split_groups(own, (1 - share, share), seed)[1]
    }


def key_of(*parts: object) -> int:
    """A digest that stands for a row, or a part of one, in the check that keeps the splits apart."""
    return xxhash.xxh3_64_intdigest("\0".join(map(str, parts)).encode(errors="backslashreplace")) >> 1
