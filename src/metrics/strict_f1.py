"""Strict F1 of alignment links, pooled over documents."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from ..formats.documents.document import Link
from .links import count_links, link_figures

# Errors come in runs, so a bootstrap resamples stretches of this many links, or shorter ones of a small set.
_STRETCH, _FEWEST_STRETCHES = 10, 10


class StrictF1(Metric):
    """`compute` gives `f1` by the Jisr recipe's convention and `vecalign_f1` by Vecalign's, among others.

    Args:
        gold_links: How many the whole set has.
    """

    higher_is_better = True
    counts: list[Tensor]

    def __init__(self, gold_links: int = _STRETCH * _FEWEST_STRETCHES) -> None:
        super().__init__(sync_on_compute=False)  # one rank scores the whole dev set
        self.add_state("counts", [], dist_reduce_fx="cat")
        self._stretch = min(max(gold_links // _FEWEST_STRETCHES, 1), _STRETCH)

    def update(self, predicted: Sequence[Link], gold: Sequence[Link]) -> None:
        self.counts.append(torch.from_numpy(count_links(predicted, gold, self._stretch)).long())

    def stretches(self) -> Tensor:
        return dim_zero_cat(self.counts)

    def compute(self) -> dict[str, float]:
        return link_figures(self.stretches().sum(0).numpy())
