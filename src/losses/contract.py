"""The contract between tasks and losses.

A loss is an `nn.Module` whose `takes` names its input, and whose `forward` gets that input's tensors:

    pairs           anchors, positives
    triplets        anchors, positives, negatives
    labelled_pairs  cosines, labels
    label_matrix    cosines, labels, weights

A loss that wants more, such as the task's temperature, defines `on_batch(inputs)`, which is called in place of that.
If it uses the temperature, it also sets `uses_temperature`, so that a task may learn one.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import wraps
from typing import Any, ClassVar, Self, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from ..errors import InputError

Forward = TypeVar("Forward", bound=Callable[..., Tensor])


@dataclass
class _OfVectors:
    """Cosines that `of` has made keep their vectors, so that `Matryoshka` can cut them."""

    _: KW_ONLY
    vectors: tuple[Tensor, Tensor] | None = None

    @staticmethod
    def cosines_of(first: Tensor, second: Tensor) -> Tensor:
        raise NotImplementedError

    @classmethod
    def of(cls, first: Tensor, second: Tensor, *fields: Tensor | None) -> Self:
        """From two sets of [rows, size] vectors, and then the fields that follow `cosines`."""
        with torch.autocast(first.device.type, enabled=False):
            cosines = cls.cosines_of(first.float(), second.float())
        return cls(cosines, *fields, vectors=(first, second))  # type: ignore[misc, arg-type]

    @property
    def vector_size(self) -> int | None:
        return None if self.vectors is None else self.vectors[0].shape[1]

    def cut_to(self, size: int) -> Self:
        assert self.vectors is not None
        first, second = (each[:, :size].float() for each in self.vectors)
        with torch.autocast(first.device.type, enabled=False):
            return replace(self, cosines=self.cosines_of(first, second), vectors=(first, second))  # type: ignore[call-arg]


@dataclass
class LabelMatrix(_OfVectors):
    """Cosines of many pairs, each with a label and a weight. All three have one shape, such as [batch, batch]."""

    kind: ClassVar[str] = "label_matrix"

    cosines: Tensor
    labels: Tensor
    weights: Tensor

    @staticmethod
    def cosines_of(first: Tensor, second: Tensor) -> Tensor:
        return normalize(first, dim=1) @ normalize(second, dim=1).T

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        return self.cosines, self.labels, self.weights

    def as_input(self, kind: str) -> "LossInput":
        return _require_kind(self, kind)


@dataclass
class LabelledPairs(_OfVectors):
    """The [pairs] cosines of listed pairs, with their labels from 0 to 1.

    Attributes:
        is_similar: The labels cut into 0 and 1. None if they are so already.

    >>> LabelledPairs.of(torch.eye(2), 3 * torch.eye(2), torch.tensor([1.0, 0.5])).cosines.tolist()
    [1.0, 1.0]
    """

    kind: ClassVar[str] = "labelled_pairs"

    cosines: Tensor
    labels: Tensor
    is_similar: Tensor | None = None

    @staticmethod
    def cosines_of(first: Tensor, second: Tensor) -> Tensor:
        return torch.cosine_similarity(first, second)

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        return self.cosines, self.labels

    def as_input(self, kind: str) -> "LossInput":
        if kind == LabelMatrix.kind:
            return LabelMatrix(self.cosines, self.labels, torch.ones_like(self.labels))
        return _require_kind(self, kind)


@dataclass
class Pairs:
    """[batch, size] vectors, in which each anchor belongs with the positive of its row.

    Attributes:
        related: [batch, batch], True where two rows share an item, so that neither is the other's negative.
        scale, temperature: The task's sharpness, if it has one. Each is the inverse of the other, so give either.

    >>> Pairs(torch.eye(2), torch.eye(2)).as_input("label_matrix").labels.tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """

    kind: ClassVar[str] = "pairs"

    anchors: Tensor
    positives: Tensor
    _: KW_ONLY
    related: Tensor | None = None
    scale: Tensor | float | None = None
    temperature: Tensor | float | None = None

    def __post_init__(self) -> None:
        if self.scale is None and self.temperature is not None:
            self.scale = 1 / self.temperature
        elif self.temperature is None and self.scale is not None:
            self.temperature = 1 / self.scale

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        return self.anchors, self.positives

    @property
    def vector_size(self) -> int:
        return self.anchors.shape[1]

    def cut_to(self, size: int) -> Self:
        """With only the first `size` entries of each vector."""
        return replace(self, anchors=self.anchors[:, :size], positives=self.positives[:, :size])

    def as_input(self, kind: str) -> "LossInput":
        """These vectors as any kind of input. A loss on pairs gets triplets whole, and may use their negatives."""
        if kind == Triplets.kind:
            return self._as_triplets()
        if kind == LabelledPairs.kind:
            anchors, *others = self._as_triplets().tensors
            cosines = torch.stack([torch.cosine_similarity(anchors, other) for other in others])
            labels = torch.stack([torch.ones_like(cosines[0]), torch.zeros_like(cosines[1])])
            return LabelledPairs(cosines.flatten(), labels.flatten())
        return self._as_label_matrix() if kind == LabelMatrix.kind else self

    def _as_triplets(self) -> "Triplets":
        if isinstance(self, Triplets):
            return self
        # Half a batch away is where `data.hard_negatives` puts the pair that each one is confused with.
        negatives = self.positives.roll(len(self.positives) // 2, dims=0)
        return Triplets(self.anchors, self.positives, negatives, scale=self.scale, temperature=self.temperature)

    def _as_label_matrix(self) -> LabelMatrix:
        anchors, *candidates = self.tensors
        cosines = LabelMatrix.cosines_of(anchors, torch.cat(candidates))
        labels = torch.eye(*cosines.shape, device=cosines.device)
        is_negative = labels == 0
        if self.related is not None:
            is_negative[:, : len(anchors)] &= ~self.related
        # The few positives weigh as much as the many negatives.
        return LabelMatrix(cosines, labels, labels / len(anchors) + is_negative / is_negative.sum().clamp(min=1))


@dataclass
class Triplets(Pairs):
    """Pairs with [batch, size] `negatives`, each of which should be far from the anchor of its row."""

    kind: ClassVar[str] = "triplets"

    negatives: Tensor

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        return self.anchors, self.positives, self.negatives

    def cut_to(self, size: int) -> Self:
        return replace(super().cut_to(size), negatives=self.negatives[:, :size])


LossInput = Pairs | Triplets | LabelledPairs | LabelMatrix
INPUT_KINDS = (Pairs.kind, Triplets.kind, LabelledPairs.kind, LabelMatrix.kind)


def _require_kind(given: LossInput, kind: str) -> LossInput:
    if kind != given.kind:
        raise InputError(f"This loss takes {kind}, which cannot be made from the task's {given.kind}. Choose another.")
    return given


class LossWrapper(nn.Module):
    """A loss around another. It gets the task's input before that is converted, and takes what the other does."""

    def __init__(self, loss: Any) -> None:
        super().__init__()
        self.loss = loss

    def around(self, loss: Any) -> "LossWrapper":
        """The same wrapper around another loss."""
        raise NotImplementedError

    def on_inputs(self, inputs: LossInput) -> Tensor:
        raise NotImplementedError


def input_kind(loss: Any) -> str:
    takes = getattr(loss.loss if isinstance(loss, LossWrapper) else loss, "takes", None)
    if takes not in INPUT_KINDS:
        raise InputError(f"{type(loss).__name__}.takes is {takes!r}. Set it to one of: {', '.join(INPUT_KINDS)}.")
    return takes


def named_losses(loss: Any) -> dict[str, Any]:
    """The parts of a combined loss, or else the loss alone."""
    if loss is None:
        raise InputError("This task needs a loss. Name one with loss=.")
    if isinstance(loss, LossWrapper) and isinstance(loss.loss, nn.ModuleDict):
        return {name: loss.around(part) for name, part in loss.loss.items()}
    return dict(loss.items()) if isinstance(loss, nn.ModuleDict) else {input_kind(loss): loss}


def uses_temperature(loss: Any) -> bool:
    """A learnt temperature that no loss uses would get no gradient, which DDP refuses."""
    parts = named_losses(loss.loss if isinstance(loss, LossWrapper) else loss).values()
    return any(getattr(part, "uses_temperature", False) for part in parts)


def apply_loss(loss: Any, inputs: LossInput) -> Tensor:
    """The value of one loss, in fp32, on whatever kind of input the task has.

    >>> from nearkin.losses import TripletLoss
    >>> round(apply_loss(TripletLoss(margin=1.5), Pairs(torch.eye(2), torch.eye(2))).item(), 3)
    0.5
    """
    if isinstance(loss, LossWrapper):
        return loss.on_inputs(inputs)
    takes = input_kind(loss)
    with torch.autocast(inputs.tensors[0].device.type, enabled=False):
        inputs = inputs.as_input(takes)
        if hasattr(loss, "on_batch"):
            return loss.on_batch(inputs)
        tensors = inputs.tensors[:2] if takes == Pairs.kind else inputs.tensors
        return loss(*(tensor.float() for tensor in tensors))


def in_fp32(forward: Forward) -> Forward:
    """Inside autocast, `.float()` alone does not protect a matrix product."""

    @wraps(forward)
    def protected(module: nn.Module, first: Tensor, *others: Any, **named: Any) -> Tensor:
        with torch.autocast(first.device.type, enabled=False):
            return forward(module, *map(_widen, (first, *others)), **{k: _widen(v) for k, v in named.items()})

    return cast(Forward, protected)


def _widen(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.is_floating_point() else value
