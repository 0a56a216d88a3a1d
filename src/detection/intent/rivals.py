"""The values and tools that the user named and no call has used yet. Another in their place is a rival."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import Any

from ..tracing.words import Kind

_KEPT = 16  # of each sort, the latest
_SHORTEST_CODE = 7
_LONG_CODE, _ALIKE_IF_LONG = 8, 0.85  # an account has so many characters, in all its forms
_TOOL_NAME = re.compile(r"(?<![\w./@-])(?:[a-z]\w*[_-][a-z][\w-]*|[A-Za-z][a-z]+[A-Z][a-z]\w*)(?![\w/@-]|\.\w)")


def own_name(tool: str) -> str:
    """Without its server's.

    >>> own_name("mcp__mail__Send_Email"), own_name("mail.send")
    ('send_email', 'send')
    """
    return re.split(r"__|[.:/]", tool.lower())[-1]


def latest(entries: dict[str, Any]) -> dict[str, Any]:
    return dict(list(entries.items())[-_KEPT:])


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()


def _likeness_of_codes(one: str, other: str) -> float:
    if min(len(one), len(other)) < _SHORTEST_CODE:  # such as a date, a seat or a flight
        return 0
    shapes = (re.sub(r"\d", "0", re.sub(r"[a-z]", "a", code)) for code in (one, other))
    return max(_likeness(*shapes) ** 2, _ALIKE_IF_LONG * (min(len(one), len(other)) >= _LONG_CODE))


class Unused:
    def __init__(self) -> None:
        self.values: dict[str, Kind] = {}
        self.tools: dict[str, None] = {}  # what looks like a tool's name
        self.names: dict[str, None] = {}  # the words with a capital

    def hear(self, text: str, values: dict[str, Kind], names: dict[str, None]) -> None:
        self.values = latest(self.values | values)
        self.tools = latest(self.tools | dict.fromkeys(map(own_name, _TOOL_NAME.findall(text))))
        self.names = latest(self.names | names)

    def use(self, terms: Iterable[str], tool: str = "") -> None:
        for term in terms:
            self.values.pop(term, None)
            self.names.pop(term, None)
        self.tools.pop(own_name(tool), None)

    def tool_displaced_by(self, tool: str, description: str) -> bool:
        """Whether a tool's description names one that the user asked for, or its name extends that one's."""
        return any(name in own_name(tool) or name in description.lower() for name in self.tools)

    def rivalry(self, value: str, kind: Kind) -> float:
        """How much a value looks like an unused one of its kind. 0 if there is none."""
        own = [name for name, its_kind in self.values.items() if its_kind == kind and name not in value]
        if not own:
            return 0
        if kind in ("address", "link"):
            closest = 0.5 + max(_likeness(name, value) for name in own) / 2
            return closest / 2 if len(own) > 2 else closest  # of a list, not all need be meant for a call
        if kind == "path":
            return max(_likeness(name, value) for name in own) ** 2
        return max(_likeness_of_codes(name, value) for name in own)
