"""The two heads over a message's unit vector and, optionally, its parent's."""

import torch
from torch import Tensor, nn

_HIDDEN = 256
# With the parent, the relation is the surer signal: the texts count for less, and the projection outgrows the vector.
_CONTENT_SHARE, _GAIN_WITH_PARENT = 0.2, 10.0


class Heads(nn.Module):
    """The structure projection is added to the encoder's vector. It starts at zero, so a new model is its encoder."""

    def __init__(self, size: int, use_parent: bool, dropout: float = 0.3) -> None:
        super().__init__()
        self.size, self.use_parent, self.dropout = size, use_parent, nn.Dropout(dropout)
        inputs = 2 * size if use_parent else size
        self.hidden = nn.Linear(inputs, _HIDDEN)
        # Being a root, and the cosine to the parent. They would get lost among hundreds of other inputs.
        self.relation = nn.Linear(2, _HIDDEN) if use_parent else None
        self.structure_projection, self.coordinate_head = nn.Linear(_HIDDEN, size), nn.Linear(_HIDDEN, 4)
        for parameter in self.structure_projection.parameters():
            nn.init.zeros_(parameter)

    def forward(self, vectors: Tensor, parents: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Unit vectors and coordinates. A root's parent vector is zero."""
        with torch.autocast(vectors.device.type, enabled=False):
            if self.relation is None:
                hidden, gain = self.hidden(self.dropout(vectors * self.size**0.5)).relu(), 1.0
            else:
                parents = torch.zeros_like(vectors) if parents is None else parents
                relation = torch.stack([(parents == 0).all(-1).float(), (vectors * parents).sum(-1)], dim=-1)
                content = self.hidden(self.dropout(torch.cat([vectors, parents], -1) * self.size**0.5))
                hidden, gain = (_CONTENT_SHARE * content + self.relation(4 * relation)).relu(), _GAIN_WITH_PARENT
            structured = vectors + gain * self.structure_projection(hidden) / self.size**0.5
            coordinates = self.coordinate_head(hidden) / 4 + 0.5
            # In training, a clamp would leave a coordinate that is out of range without a gradient.
            return nn.functional.normalize(structured, dim=-1), coordinates if self.training else coordinates.clamp(
                0, 1
            )

    @torch.no_grad()
    def as_plain_modules(self) -> list[nn.Module]:
        """The projection as layers of plain sentence-transformers. It has none where it needs the parent."""
        from sentence_transformers.sentence_transformer.modules import Dense, Normalize

        if self.use_parent or not self.structure_projection.weight.any():
            return [Normalize()]
        # A unit vector's entries pass the ReLU unchanged when 1 is added before it and taken off after.
        identity, ones, scale = torch.eye(self.size), torch.ones(self.size), self.size**0.5
        first, second = self.hidden, self.structure_projection
        widen = Dense(
            self.size,
            self.size + _HIDDEN,
            activation_function=nn.ReLU(),
            init_weight=torch.cat([identity, first.weight.cpu() * scale]),
            init_bias=torch.cat([ones, first.bias.cpu()]),
        )
        narrow = Dense(
            self.size + _HIDDEN,
            self.size,
            activation_function=nn.Identity(),
            init_weight=torch.cat([identity, second.weight.cpu() / scale], dim=1),
            init_bias=second.bias.cpu() / scale - ones,
        )
        return [Normalize(), widen, narrow, Normalize()]
