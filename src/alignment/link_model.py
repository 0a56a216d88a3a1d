"""The small fitted model that turns a link's features into its log-odds.

`benchmarks/fit_link_model.py` fits the bundled weights.
"""

from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from .features import FEATURES, NULL_FEATURES, SIZES

WEIGHTS = Path(__file__).parent / "weights" / "link_model.safetensors"


class LinkModel(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, hidden: int = 32) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(FEATURES))
        self.register_buffer("deviation", torch.ones(FEATURES))
        self.linear = nn.Linear(FEATURES, SIZES)
        self.curved = nn.Sequential(nn.Linear(FEATURES, hidden), nn.Tanh(), nn.Linear(hidden, SIZES, bias=False))
        self.null = nn.Linear(NULL_FEATURES, 1, bias=False)
        self.gap = nn.Parameter(torch.tensor([-8.0, 2.0]))  # to open one, and for each sentence in it

    def forward(self, rows: Tensor) -> Tensor:
        features = (rows[:, :FEATURES] - self.mean) / self.deviation
        return ((self.linear(features) + self.curved(features)) * rows[:, FEATURES:]).sum(1)


@cache
def bundled_link_model() -> LinkModel:
    weights = load_file(WEIGHTS)
    with torch.random.fork_rng(devices=[]):  # loading must not move a training run's random state
        model = LinkModel(len(weights["curved.0.bias"]))
    model.load_state_dict(weights)
    return model.requires_grad_(False)
