"""Recomputing a forward pass during the backward pass, with the same dropout on every kind of device."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

Result = TypeVar("Result")


def recomputed(forward: Callable[[], Result], an_input: Tensor) -> Result:
    """`forward()`, without keeping its activations. `an_input` says which device it runs on."""
    return checkpoint(
        lambda _: forward(), an_input, use_reentrant=False, context_fn=lambda: _same_dropout(an_input.device)
    )


def _same_dropout(device: torch.device) -> tuple[AbstractContextManager, AbstractContextManager]:
    """A context for each pass. `checkpoint` restores the random state of the CPU and of CUDA, but not that of MPS."""
    backend = torch.get_device_module(device)
    if not hasattr(backend, "get_rng_state"):  # it draws from the CPU's generator
        return nullcontext(), nullcontext()
    return nullcontext(), _RandomStateOfNow(backend, device)


class _RandomStateOfNow(AbstractContextManager):
    """Each block begins from the device's random state as it was when this was made, and leaves no trace in it."""

    def __init__(self, backend: Any, device: torch.device) -> None:
        self._backend, self._device, self._recorded = backend, device, backend.get_rng_state(device)

    def __enter__(self) -> None:
        self._outside = self._backend.get_rng_state(self._device)
        self._backend.set_rng_state(self._recorded, self._device)

    def __exit__(self, *error: object) -> None:
        self._backend.set_rng_state(self._outside, self._device)
