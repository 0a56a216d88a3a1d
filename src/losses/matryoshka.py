"""Matryoshka representation learning."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import torch
from pydantic import Field
from torch import Tensor

from ..bounds import Width, checked
from ..errors import InputError
from .contract import LossInput, LossWrapper, apply_loss


class Matryoshka(LossWrapper):
    """The mean of a loss over the whole vectors and over their first few entries (Kusupati et al., 2022).

    The vectors can then be cut to any of `sizes` at little cost. A task also reports its metric at each size.

    >>> from nearkin.losses import SymmetricInfoNCE
    >>> vectors = torch.tensor([[1.0, 1.0], [1.0, -1.0]])  # cut to one entry, they cannot be told apart
    >>> round(Matryoshka(SymmetricInfoNCE(), sizes=[1])(vectors, vectors).item(), 4)
    0.3466
    """

    @checked("matryoshka")
    def __init__(self, loss: Any, sizes: Annotated[Sequence[Width], Field(min_length=1)]) -> None:
        super().__init__(loss)
        self.sizes = sorted(set(sizes), reverse=True)

    def around(self, loss: Any) -> Self:
        return type(self)(loss, self.sizes)

    def on_inputs(self, inputs: LossInput) -> Tensor:
        cuts = [inputs.cut_to(size) for size in self._sizes_below(inputs.vector_size)]
        return torch.stack([apply_loss(self.loss, each) for each in (inputs, *cuts)]).mean()

    def forward(self, *arguments: Any, **named: Any) -> Tensor:
        """Takes what the loss does. Each float tensor as wide as the first, which is [batch, size], is cut."""
        width = arguments[0].shape[1] if arguments[0].ndim == 2 else None

        def cut(value: Any, size: int | None) -> Any:
            is_vectors = isinstance(value, Tensor) and value.is_floating_point() and value.shape[1:] == (width,)
            return value[:, :size] if is_vectors else value

        values = [
            self.loss(*(cut(each, size) for each in arguments), **{key: cut(each, size) for key, each in named.items()})
            for size in (None, *self._sizes_below(width))
        ]
        return torch.stack(values).mean()

    def _sizes_below(self, width: int | None) -> list[int]:
        if width is None:
            raise InputError(
                "Matryoshka cuts vectors, and this task gives its loss only cosines. Make the loss's input with "
                "LabelledPairs.of or LabelMatrix.of."
            )
        if self.sizes[0] > width:
            raise InputError(f"matryoshka.sizes has {self.sizes[0]}, but the vectors have {width} entries. Lower it.")
        return [size for size in self.sizes if size < width]

    def extra_repr(self) -> str:
        return f"sizes={self.sizes}"
