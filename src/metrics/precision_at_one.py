"""How often a sentence's nearest neighbour in the other language is its translation."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from ..encoders.centring import centre

_SCALE = 20


class PrecisionAtOne(Metric):
    """The mean over both directions, among all the pairs seen, with each side centred."""

    higher_is_better = True
    sources: list[Tensor]
    targets: list[Tensor]

    def __init__(self) -> None:
        super().__init__(sync_on_compute=False)  # one rank scores the whole dev set
        self.add_state("sources", [], dist_reduce_fx="cat")
        self.add_state("targets", [], dist_reduce_fx="cat")

    def update(self, sources: Tensor, targets: Tensor) -> None:
        self.sources.append(sources.float())
        self.targets.append(targets.float())

    def of_each_pair(self) -> tuple[Tensor, Tensor]:
        """Each pair's share of hits, and its InfoNCE. That moves with every cosine, and so shows a smaller change."""
        sides = dim_zero_cat(self.sources), dim_zero_cat(self.targets)
        return retrieval_scores(*map(centre, sides))

    def compute(self) -> Tensor:
        return self.of_each_pair()[0].mean()


def retrieval_scores(sources: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The [pairs] hits and InfoNCE of unit vectors, each as the mean of both directions."""
    hits, losses = torch.zeros(len(sources)), torch.zeros(len(sources))
    for queries, keys in ((sources, targets), (targets, sources)):
        for rows in torch.arange(len(queries)).split(1024):
            cosines = queries[rows] @ keys.T
            hits[rows] += (cosines.argmax(1) == rows) / 2
            losses[rows] += cross_entropy(_SCALE * cosines, rows, reduction="none") / 2
    return hits, losses
