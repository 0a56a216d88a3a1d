"""The last layer of an exported Jisr model, which centres a text's vector without knowing its language.

Training on centred batches lets the languages' means drift apart. The aligner centres each document itself, and so
skips this layer. Plain sentence-transformers cannot, and would find far fewer translations without it.
"""

import torch
from sentence_transformers.sentence_transformer.modules import Dense
from torch import Tensor, nn

_LEAST_SHARE_OF_A_DIRECTION = 1e-3  # of the strongest, below which it is rounding


def language_layer(means: Tensor) -> Dense:
    """Sends each of the [any, size] means to zero: it subtracts their average, and projects out their differences.

    >>> layer = language_layer(torch.tensor([[3.0, 1.0], [1.0, 1.0]]))
    >>> layer.linear(torch.tensor([5.0, 3.0])).abs().round().tolist()
    [0.0, 2.0]
    """
    size, average = means.shape[1], means.mean(0)
    _, strengths, directions = torch.linalg.svd(means - average, full_matrices=False)
    directions = directions[strengths > _LEAST_SHARE_OF_A_DIRECTION * strengths[0]]
    weight = torch.eye(size) - directions.T @ directions
    with torch.random.fork_rng(devices=[]):  # an export must not move a training run's random state
        return Dense(size, size, activation_function=nn.Identity(), init_weight=weight, init_bias=-weight @ average)
