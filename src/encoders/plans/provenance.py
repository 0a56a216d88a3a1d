"""A small encoder over each call's provenance features."""

from torch import nn

from ...bounds import DropoutRate, Width, checked
from .batch import Encoded, PlanBatch, group_max


class ProvenanceEncoder(nn.Module):
    """Two layers over each call's features, and the maximum over a plan's calls.

    It sees no tool name and no argument, so it cannot learn an attacker's address by heart. It takes a `PlanBatch`,
    and gives [plans, size] vectors and a logit for each call.

    >>> ProvenanceEncoder(features=52, width=16, size=8).project
    Linear(in_features=16, out_features=8, bias=True)
    """

    kind = "provenance"
    needs_provenance = True
    features_version = 1
    default_lr = 3e-3

    @checked("encoder")
    def __init__(self, features: Width, width: Width = 128, size: Width = 64, dropout: DropoutRate = 0.4) -> None:
        super().__init__()
        self.settings = {"features": features, "width": width, "size": size, "dropout": dropout}
        # Dropping many features keeps it from leaning on the few that the training attacks happen to share.
        self.calls = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(features, width),
            nn.GELU(),
            nn.Dropout(dropout / 2),
            nn.Linear(width, width),
            nn.GELU(),
        )
        self.project, self.call_head = nn.Linear(width, size), nn.Linear(width, 1)

    def forward(self, batch: PlanBatch) -> Encoded:
        hidden = self.calls(batch.features).float()
        plans = self.project(group_max(hidden, batch.plan, len(batch)))
        calls = plans[:0] if self.training else self.project(hidden)
        return Encoded(plans.float(), calls.float(), self.call_head(hidden)[:, 0].float())
