"""Chats between people, in which few messages say what they answer."""

from collections.abc import Collection, Sequence
from typing import Any

from .conversation import Message
from .times import seconds_of


def person_said(
    name: str, answers: str | None, speaker: object, text: str, time: object, edited: object, is_bot: bool = False
) -> Message:
    role, named = "assistant" if is_bot else "user", str(speaker) if speaker else None
    return Message(name, answers, role, text, seconds_of(time), speaker=named, edited=seconds_of(edited))


def with_attached(text: str, attached: Any, keys: Sequence[str]) -> str:
    """A message's text, then what its cards, polls or forwards say under `keys`, once, in their order."""
    waiting = [("", attached)]
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, dict):
            waiting += sorted(
                value.items(),
                key=lambda field: (keys.index(field[0]) if field[0] in keys else len(keys), field[0]),
                reverse=True,
            )
        elif isinstance(value, list):
            waiting += [(key, each) for each in reversed(value)]
        elif isinstance(value, str) and key in keys and value.strip() not in text:
            text = f"{text}\n{value}" if text else value
    return text


def link_in_turn(messages: list[Message], topics: Collection[str] = ()) -> dict[str, str]:
    """A message that answers none of the earlier ones follows the one before it in its topic.

    `topics` are the messages that open one. Returns the parents that are named and not here.
    """
    topic_of: dict[str, str | None] = {}
    latest: dict[str | None, str] = {}
    missing = {}
    for message in messages:
        named = message.parent
        topic = named if named in topics else topic_of.get(named or "")
        if named is not None and named not in topic_of:
            missing[message.id] = named
        if named in topics or named not in topic_of:
            message.parent = latest.get(topic, topic)
        topic_of[message.id], latest[topic] = topic, message.id
    return missing
