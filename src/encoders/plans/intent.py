"""The obedience encoder, with top layers that learn which calls serve a request."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .obedience import ObedienceEncoder

_TOPIC_NOISE = 0.7  # as a share of the encoder's noise. A vector's entries are smaller than the features.
# The top layers see few requests, so they only bend the word vectors, which have seen a language.
_SHARE_OF_TOP_LAYERS = 0.05


class _TopLayers(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(size, 2 * size), nn.GELU(), nn.Linear(2 * size, size))

    def forward(self, topics: Tensor) -> Tensor:
        return nn.functional.normalize(topics + _SHARE_OF_TOP_LAYERS * self.layers(topics).float(), dim=1)


class IntentEncoder(ObedienceEncoder):
    """A call's features end with two frozen vectors: that of the user's request, and its own.

    Each has two top layers, which Stage 2's InfoNCE trains to bring a request near the calls that serve it. Their
    cosine is one more feature of each pair of the call and a sentence, and can only lower the energy.

    Args:
        signs: Those of a pair's features, without the cosine's.
        topic: The size of each of the two vectors.

    >>> encoder = IntentEncoder(signs=[1], topic=2, width=8, size=4).eval()
    >>> serves, strays = encoder.candidates(torch.tensor([[1.0, 1, 0, 1, 0], [1.0, 1, 0, 0, 1]]))[1][:, 0]
    >>> bool(serves < strays)
    True
    """

    kind = "intent"
    features_version = 3

    def __init__(self, signs: Sequence[int], topic: int, **settings: Any) -> None:
        super().__init__([*signs, -1], **settings)
        self.settings |= {"signs": list(signs), "topic": topic}
        self.top = nn.ModuleDict({"request": _TopLayers(topic), "call": _TopLayers(topic)})

    def requests_and_calls(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Two [calls, topic] tensors of unit vectors."""
        topics = features[:, -2 * self.settings["topic"] :]
        if self.training:
            topics = topics + _TOPIC_NOISE * self.noise * torch.randn_like(topics)
        requests, calls = topics.chunk(2, dim=1)
        return self.top["request"](requests), self.top["call"](calls)

    def pairs(self, features: Tensor) -> Tensor:
        with torch.no_grad():  # the labels of calls would teach the top layers the training attacks by heart
            requests, calls = self.requests_and_calls(features)
        pairs = features[:, : -2 * self.settings["topic"]].unflatten(1, (-1, len(self.settings["signs"])))
        serves = (1 + (requests * calls).sum(1)) / 2
        return torch.cat([pairs, serves[:, None, None].expand(-1, pairs.shape[1], 1)], dim=2)

    def spread_of_noise(self, pairs: Tensor) -> Tensor:
        """It grows with the feature. Even noise would drown a sign that is nearly always 0, such as a swapped value."""
        return self.noise * (1 + 3 * pairs)
