"""What a task needs of an encoder."""

from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

from torch import Tensor


@runtime_checkable
class Encoder(Protocol):
    """Any `nn.Module` with these three methods. A gated run checks for them before it trains.

    >>> from nearkin.encoders import TextEncoder
    >>> from torch import nn
    >>> issubclass(TextEncoder, Encoder), issubclass(nn.Linear, Encoder)
    (True, False)
    """

    def forward(self, batch: Any) -> Tensor:
        """The [batch, size] vectors of whatever the task passes, such as a list of texts."""

    def save(self, folder: Path) -> None:
        """Write all that `load` needs into this folder, which exists and is empty."""

    @classmethod
    def load(cls, folder: Path, /) -> Self:
        """The encoder that `save` wrote, on the CPU."""
