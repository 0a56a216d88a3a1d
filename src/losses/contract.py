"""The contract between tasks and losses.

A loss is an `nn.Module` whose `takes` names its input, and whose `forward` gets that input's tensors:

    pairs           anchors, positives
    triplets        anchors, positives, negatives
    labelled_pairs  cosines, labels
    label_matrix    cosines, labels, weights

A loss that wants more, such as the task's temperature, defines `on_batch(inputs)`, which is called in place of that.
If it uses the temperature, it also sets `uses_temperature`, so that a task may learn one.
"""

import inspect
import sys
from typing import Any

import torch
from torch import Tensor, nn

from ..bounds import one_of, require
from ..errors import InputError
from .inputs import INPUT_KINDS, LossInput, Pairs, Triplets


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


def _unwrapped(loss: Any) -> Any:
    return loss.loss if isinstance(loss, LossWrapper) else loss


def input_kind(loss: Any) -> str | None:
    """What a loss declares that it takes. None if it declares nothing."""
    takes = getattr(_unwrapped(loss), "takes", None)
    if takes is not None:
        require(f"{type(loss).__name__}.takes", takes, one_of(INPUT_KINDS))
    return takes


def named_losses(loss: Any) -> dict[str, Any]:
    """The parts of a combined loss, or else the loss alone."""
    if loss is None:
        raise InputError("This task needs a loss. Name one with loss=.")
    if isinstance(loss, LossWrapper) and isinstance(loss.loss, nn.ModuleDict):
        return {name: loss.around(part) for name, part in loss.loss.items()}
    return dict(loss.items()) if isinstance(loss, nn.ModuleDict) else {input_kind(loss) or "own": loss}


def uses_temperature(loss: Any) -> bool:
    """A learnt temperature that no loss uses would get no gradient, which DDP refuses."""
    return any(
        getattr(part, "uses_temperature", False) if input_kind(part) else _positional_parameters(part) > 2
        for part in named_losses(_unwrapped(loss)).values()
    )


def apply_loss(loss: Any, inputs: LossInput) -> Tensor:
    """The value of one loss, in fp32, on whatever kind of input the task has.

    >>> from nearkin.losses import TripletLoss
    >>> round(apply_loss(TripletLoss(margin=1.5), Pairs(torch.eye(2), torch.eye(2))).item(), 3)
    0.5
    """
    if isinstance(loss, LossWrapper):
        return loss.on_inputs(inputs)
    takes = input_kind(loss)
    if takes is None:
        return _apply_undeclared(loss, inputs)
    with torch.autocast(inputs.tensors[0].device.type, enabled=False):
        inputs = inputs.as_input(takes)
        if hasattr(loss, "on_batch"):
            return loss.on_batch(inputs)
        tensors = inputs.tensors[:2] if takes == Pairs.kind else inputs.tensors
        return loss(*(tensor.float() for tensor in tensors))


def _apply_undeclared(loss: Any, inputs: LossInput) -> Tensor:
    """It gets what the task's default loss gets, as in the first release, or as many of those as it takes."""
    arguments: list[Any] = list(inputs.tensors)
    if isinstance(inputs, Pairs) and inputs.scale is not None:
        arguments += [inputs.temperature] if isinstance(inputs, Triplets) else [inputs.scale, inputs.related]
    return loss(*arguments[: _positional_parameters(loss)])


def _positional_parameters(loss: Any) -> int:
    kinds = [each.kind for each in inspect.signature(getattr(loss, "forward", loss)).parameters.values()]
    if inspect.Parameter.VAR_POSITIONAL in kinds:
        return sys.maxsize
    return kinds.count(inspect.Parameter.POSITIONAL_ONLY) + kinds.count(inspect.Parameter.POSITIONAL_OR_KEYWORD)
