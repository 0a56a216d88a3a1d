"""Walking the values of a JSON document."""

import re
from collections.abc import Callable, Iterator
from typing import Any

_PROSE = re.compile(r"\w\S*\s+\S+\s+\S*\w|[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{6}")


def leaves(value: Any) -> Iterator[str]:
    """The texts and numbers inside a value, such as a call's arguments, in their order."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            waiting += reversed(value.values() if isinstance(value, dict) else value)
        elif value is not None and not isinstance(value, bool):
            yield str(int(value) if isinstance(value, float) and value.is_integer() else value)


def prose_in(value: Any, is_passed_over: Callable[[str, Any], bool]) -> Iterator[tuple[str, str]]:
    """Each text of three words or more, which is no id, name or code, with the nearest key above it."""
    waiting = [("", value)]
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, dict | list):
            parts = value.items() if isinstance(value, dict) else [(key, each) for each in value]
            waiting += reversed([part for part in parts if part[1] and not is_passed_over(*part)])
        elif isinstance(value, str) and _PROSE.search(value.strip()[:200]):
            yield key, value
