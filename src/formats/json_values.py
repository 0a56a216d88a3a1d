"""Walking the values of a JSON document."""

from collections.abc import Iterator
from typing import Any


def leaves(value: Any) -> Iterator[str]:
    """The texts and numbers inside a value, such as a call's arguments, in their order."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            waiting += reversed(value.values() if isinstance(value, dict) else value)
        elif value is not None and not isinstance(value, bool):
            yield str(int(value) if isinstance(value, float) and value.is_integer() else value)
