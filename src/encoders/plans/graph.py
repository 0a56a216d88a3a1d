"""The published graph transformer over a plan's calls, on packed nodes."""

import torch
from torch import Tensor, nn

from ...bounds import DropoutRate, Width, checked
from ...errors import InputError
from .batch import Encoded, PlanBatch, group_softmax, group_sum

VOCABULARY = 10_000
_POSITIONS = 64


class GraphEncoder(nn.Module):
    """Attention along a plan's edges, over the hashed words of its tools and arguments.

    It takes a `PlanBatch`, and gives [plans, size] vectors and a logit for each call. At its default size it has the
    published number of parameters, and a per-call head of 513 beside them.

    >>> sum(weight.numel() for weight in GraphEncoder().parameters()) - 513
    21443073
    """

    kind = "graph"
    needs_provenance = False
    features_version = 1
    default_lr = 1e-4

    @checked("encoder")
    def __init__(
        self, width: Width = 512, layers: Width = 4, heads: Width = 8, size: Width = 1024, dropout: DropoutRate = 0.1
    ) -> None:
        super().__init__()
        if width % heads:
            raise InputError(f"encoder.width is {width}. Give a multiple of encoder.heads, which is {heads}.")
        self.settings = {"width": width, "layers": layers, "heads": heads, "size": size, "dropout": dropout}
        self.tokens = nn.EmbeddingBag(VOCABULARY, width, mode="sum")
        self.positions, self.tiers = nn.Embedding(_POSITIONS, width), nn.Embedding(4, width)
        self.scope, self.mix, self.norm = nn.Linear(2, width), nn.Linear(2 * width, width), nn.LayerNorm(width)
        self.blocks = nn.ModuleList(_Block(width, heads, dropout) for _ in range(layers))
        self.pool_score, self.call_head = nn.Linear(width, 1), nn.Linear(width, 1)
        self.project = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Dropout(dropout), nn.Linear(4 * width, size), nn.LayerNorm(size)
        )

    def forward(self, batch: PlanBatch) -> Encoded:
        scope = torch.stack([batch.scope[:, 0].log1p(), batch.scope[:, 1]], dim=1)
        hidden = self.norm(
            self.tokens(batch.tokens, batch.token_starts, batch.token_weights)
            + self.positions(batch.position.clamp(max=_POSITIONS - 1))  # later calls share the last position
            + self.mix(torch.cat([self.tiers(batch.tier), self.scope(scope)], dim=1))
        )
        for block in self.blocks:
            hidden = block(hidden, batch.attends)
        weights = group_softmax(self.pool_score(hidden), batch.plan, len(batch))
        plans = self.project(group_sum(weights * hidden, batch.plan, len(batch)))
        calls = plans[:0] if self.training else self.project(hidden)
        return Encoded(plans.float(), calls.float(), self.call_head(hidden)[:, 0].float())


class _Block(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, nn.Dropout(dropout)
        self.norm, self.project, self.merge = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, hidden: Tensor, attends: Tensor) -> Tensor:
        """Attention over a list of pairs, so that its cost follows the edges and not the longest plan."""
        query, key, value = self.project(self.norm(hidden)).float().unflatten(1, (3, self.heads, -1)).unbind(1)
        node, seen = attends
        scores = (query.index_select(0, node) * key.index_select(0, seen)).sum(2) * query.shape[2] ** -0.5
        weights = self.dropout(group_softmax(scores, node, len(hidden)))
        mixed = group_sum(weights[..., None] * value.index_select(0, seen), node, len(hidden))
        hidden = hidden + self.dropout(self.merge(mixed.flatten(1)))
        return hidden + self.dropout(self.feed_forward(hidden))
