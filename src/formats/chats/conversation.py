"""A conversation as an export gives it: messages that each name their parent."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Message:
    id: str
    parent: str | None
    role: str
    text: str
    time: float | None = None
    left_out: str | None = None  # why it is no part of the dialogue
    speaker: str | None = None  # in a chat between people
    edited: float | None = field(default=None, compare=False)  # when, in such a chat


@dataclass(slots=True)
class Conversation:
    id: str
    source: str
    messages: list[Message]
    title: str | None = None
    created: float | None = None
    updated: float | None = None
    # For each message that answers a message which is not here, that message's id. A later import may bring it.
    missing_parents: dict[str, str] = field(default_factory=dict)
    workspace: str | None = None  # of Slack, where many have a channel of one name
