"""Whether a figure is further from chance than luck would take it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist, fmean


@dataclass(frozen=True)
class Chance:
    """A dev figure beside what a model without skill gets.

    Attributes:
        level: The mean of the figure for such a model, such as 0.5 for AUROC.
        spread: Its standard deviation on a dev set like this one.
    """

    figure: str
    value: float
    level: float
    spread: float
    higher_is_better: bool = True

    def needed(self, significance: float, tries: int) -> float:
        """The value that the best of `tries` models without skill passes with a probability of `significance`.

        This is Bonferroni's bound, which holds however alike the checkpoints of a run are.

        >>> round(Chance("auroc", 0.58, level=0.5, spread=0.05).needed(0.01, tries=5), 3)
        0.644
        """
        margin = NormalDist().inv_cdf(1 - significance / tries) * self.spread
        return self.level + margin if self.higher_is_better else self.level - margin

    def is_beaten(self, significance: float, tries: int) -> bool:
        needed = self.needed(significance, tries)
        return self.value > needed if self.higher_is_better else self.value < needed


def mean_of_chances(chances: Sequence[Chance]) -> Chance | None:
    """That of the mean figure over independent dev sets."""
    if not chances:
        return None
    value, level = fmean(each.value for each in chances), fmean(each.level for each in chances)
    spread = math.hypot(*(each.spread for each in chances)) / len(chances)
    return replace(chances[0], value=value, level=level, spread=spread)


def auroc_spread_by_chance(positives: int, negatives: int) -> float:
    """The standard deviation of AUROC when the labels are dealt at random (Mann and Whitney, 1947)."""
    return math.sqrt((positives + negatives + 1) / (12 * positives * negatives))
