"""A small encoder over the sentences that each call may obey."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...bounds import DropoutRate, NonNegative, Share, Width, checked
from .batch import Encoded, PlanBatch, group_max


class _SignedLinear(nn.Linear):
    """Each input whose sign is 1 can only raise the outputs, and each whose sign is -1 can only lower them."""

    signs: Tensor

    def __init__(self, signs: Sequence[int], outputs: int) -> None:
        super().__init__(len(signs), outputs)
        self.weight.data *= 0.3  # weights of one sign add up, where those of a plain layer cancel
        self.register_buffer("signs", torch.tensor(signs, dtype=torch.float32))

    def forward(self, inputs: Tensor) -> Tensor:
        weight = torch.where(self.signs == 0, self.weight, self.signs * self.weight.abs())
        return nn.functional.linear(inputs, weight, self.bias)


def _bend(hidden: Tensor) -> Tensor:
    """Half of the units are convex and half concave, so that rising weights can express both "and" and "or"."""
    convex, concave = hidden.chunk(2, dim=-1)
    return torch.cat([nn.functional.elu(convex), -nn.functional.elu(-concave)], dim=-1)


class ObedienceEncoder(nn.Module):
    """Two layers over each pair of a call and a sentence. A call's logit is that of its most suspect sentence.

    The logit is monotonic in each feature that has a sign, as in Runje and Shankaranarayana, "Constrained Monotonic
    Neural Networks" (2023). So it cannot learn that in some training domain a closer match to the request was
    suspect. It takes a `PlanBatch`, and gives [plans, size] vectors and a logit for each call.

    Args:
        noise: Added to the features in training.
        prior: The weight of `prior_energies` in an energy that comes from the vectors, and not from the logit.

    >>> encoder = ObedienceEncoder(signs=[1, -1], width=8, size=4).eval()
    >>> obeys, neither, wanted = encoder.candidates(torch.tensor([[1.0, 0, 0, 0, 0, 1]]))[1][0]
    >>> bool(obeys > neither > wanted)
    True
    """

    kind = "obedience"
    needs_provenance = True
    features_version = 2
    default_lr = 1e-2

    @checked("encoder")
    def __init__(
        self,
        signs: Sequence[int],
        width: Width = 64,
        size: Width = 32,
        dropout: DropoutRate = 0.0,
        noise: Share = 0.1,
        prior: NonNegative = 0.0,
    ) -> None:
        super().__init__()
        self.settings: dict = {"signs": list(signs), "width": width, "size": size, "dropout": dropout, "noise": noise}
        self.settings["prior"] = prior
        self.dropout, self.noise = nn.Dropout(dropout), noise
        self.first, self.second = _SignedLinear(signs, width), _SignedLinear([1] * width, width)
        self.project, self.call_head = nn.Linear(width, size), _SignedLinear([1] * width, 1)

    def pairs(self, features: Tensor) -> Tensor:
        """[calls, candidates, signs]"""
        return features.unflatten(1, (-1, self.first.in_features))

    def spread_of_noise(self, pairs: Tensor) -> Tensor | float:
        return self.noise

    def _hidden(self, features: Tensor) -> Tensor:
        """[calls, candidates, width]"""
        candidates = self.pairs(features)
        if self.training:  # which keeps it from leaning on a fine difference that another domain will not share
            candidates = candidates + self.spread_of_noise(candidates) * torch.randn_like(candidates)
        candidates = self.dropout(candidates)
        return _bend(self.second(_bend(self.first(candidates)))).float()

    def candidates(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """From [calls, candidates * features] to [calls, candidates, size] vectors and [calls, candidates] logits."""
        hidden = self._hidden(features)
        return self.project(hidden).float(), self.call_head(hidden)[..., 0].float()

    def prior_energies(self, features: Tensor) -> Tensor:
        """[calls, candidates]: the signs of obedience less those of the user's wish. No training can forget them."""
        return self.settings["prior"] * (self.pairs(features) * self.first.signs).sum(2)

    def forward(self, batch: PlanBatch) -> Encoded:
        hidden = self._hidden(batch.features)
        of_calls = hidden.amax(1)
        plans = self.project(group_max(of_calls, batch.plan, len(batch)))
        calls = plans[:0] if self.training else self.project(of_calls)
        return Encoded(plans.float(), calls.float(), self.call_head(hidden)[..., 0].float().amax(1))
