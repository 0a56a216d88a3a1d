"""Several losses under their names."""

import torch
from torch import Tensor, nn

from .contract import Pairs, Triplets, apply_loss


class Combined(nn.ModuleDict):
    """The sum of several losses. A task gives each the input that it declares, and logs each under its name.

    >>> from nearkin.losses import CosineLoss, TripletLoss
    >>> loss = Combined(cosine=CosineLoss(), triplet=TripletLoss(margin=1.5))
    >>> round(loss(torch.eye(2), torch.eye(2)).item(), 3)
    0.5
    """

    def __init__(self, **losses: nn.Module) -> None:
        super().__init__(losses)

    def forward(self, anchors: Tensor, positives: Tensor, negatives: Tensor | None = None) -> Tensor:
        """All are [batch, size]."""
        inputs = Pairs(anchors, positives) if negatives is None else Triplets(anchors, positives, negatives)
        return torch.stack([apply_loss(loss, inputs) for loss in self.values()]).sum()
