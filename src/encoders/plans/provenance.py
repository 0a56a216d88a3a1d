"""A small encoder over each call's provenance features."""

from torch import nn

from ...errors import require_number
from .batch import Encoded, PlanBatch, group_max


class ProvenanceEncoder(nn.Module):
    """It sees no tool name and no argument, so it cannot learn an attacker's address by heart."""

    kind = "provenance"
    needs_provenance = True
    default_lr = 3e-3

    def __init__(self, features: int, width: int = 128, size: int = 64, dropout: float = 0.4) -> None:
        super().__init__()
        for name, value in (("features", features), ("width", width), ("size", size)):
            require_number(f"encoder.{name}", value, 1, 16384, whole=True)
        require_number("encoder.dropout", dropout, 0, 0.9)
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
