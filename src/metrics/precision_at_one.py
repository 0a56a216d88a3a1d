"""How often a sentence's nearest neighbour in the other language is its translation."""

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from ..encoders.pooling import centre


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

    def compute(self) -> Tensor:
        sides = centre(dim_zero_cat(self.sources)), centre(dim_zero_cat(self.targets))
        hits = [
            torch.cat([(block @ keys.T).argmax(1) for block in queries.split(1024)]) == torch.arange(len(keys))
            for queries, keys in (sides, sides[::-1])
        ]
        return torch.cat(hits).float().mean()
