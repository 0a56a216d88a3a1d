"""The contrastive loss (Hadsell et al., 2006) on cosine distance."""

from torch import Tensor, nn

from .precision import in_fp32


class ContrastiveLoss(nn.Module):
    """For labels of 0 and 1: pulls similar pairs together, and pushes the others at least `margin` apart."""

    def __init__(self, margin: float = 0.5) -> None:
        super().__init__()
        self.margin = margin

    @in_fp32
    def forward(self, cosines: Tensor, similar: Tensor) -> Tensor:
        distances = 1 - cosines
        return (similar * distances**2 + (1 - similar) * (self.margin - distances).relu() ** 2).mean() / 2
