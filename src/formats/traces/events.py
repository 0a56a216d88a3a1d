"""What happened in a run, whatever form it was logged in."""

from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class Said:
    """Words of the user, or of the system prompt."""

    text: str
    by_user: bool


@dataclass(slots=True)
class Call:
    id: str
    tool: str
    arguments: dict[str, Any]


@dataclass(slots=True)
class Output:
    """Text that the agent read and the user did not write: a tool's output, or an attached document."""

    text: str
    call: int | None  # the position of the call that it answers


@dataclass(slots=True)
class Described:
    """What the agent was told of a tool that it was offered."""

    text: str
    tool: str


Event = Said | Call | Output | Described


class NotUnderstood(Exception):
    """A part of a trace cannot be read. `place` is its path in the row, such as `messages.3.content.0`."""

    def __init__(self, place: str, problem: str) -> None:
        super().__init__(problem)
        self.place = place
