"""Putting a module in eval mode for a while, safely from several threads."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn

_lock = threading.Lock()
_open_blocks: Counter[nn.Module] = Counter()
_modes_before: dict[nn.Module, list[tuple[nn.Module, bool]]] = {}


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Eval mode until the last block on this module ends. Each part then returns to the mode that it had."""
    with _lock:
        if not _open_blocks[module]:
            _modes_before[module] = [(part, part.training) for part in module.modules()]
            module.eval()
        _open_blocks[module] += 1
    try:
        yield
    finally:
        with _lock:
            _open_blocks[module] -= 1
            if not _open_blocks[module]:
                del _open_blocks[module]
                # Parents come first. Through `train`, since a module may do more there than set its flag.
                for part, training in _modes_before.pop(module):
                    if part.training != training:
                        part.train(training)
