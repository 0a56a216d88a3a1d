"""Several losses under their names, each for its own data."""

from torch import nn


class Combined(nn.ModuleDict):
    def __init__(self, **losses: nn.Module) -> None:
        super().__init__(losses)
