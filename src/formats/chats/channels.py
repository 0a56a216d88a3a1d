"""Chats between people, in which few messages say what they answer."""

from .conversation import Message
from .times import seconds_of


def person_said(
    name: str, answers: str | None, speaker: object, text: str, time: object, is_bot: bool = False
) -> Message:
    role = "assistant" if is_bot else "user"
    return Message(name, answers, role, text, seconds_of(time), speaker=str(speaker) if speaker else None)


def link_in_turn(messages: list[Message]) -> list[Message]:
    """A message that answers none of the earlier ones follows the one before it."""
    earlier: set[str] = set()
    previous = None
    for message in messages:
        message.parent = message.parent if message.parent in earlier else previous
        earlier.add(message.id)
        previous = message.id
    return messages
