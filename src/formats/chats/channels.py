"""Chats between people, in which few messages say what they answer."""

from collections.abc import Collection
from typing import Any

from ..json_values import texts_in
from .conversation import Message
from .times import seconds_of


def person_said(
    name: str, answers: str | None, speaker: object, text: str, time: object, edited: object, is_bot: bool = False
) -> Message:
    role, named = "assistant" if is_bot else "user", str(speaker) if speaker else None
    return Message(name, answers, role, text, seconds_of(time), speaker=named, edited=seconds_of(edited))


def with_attached(text: str, attached: Any, keys: Collection[str]) -> str:
    """A message's text, then what its cards, polls or forwards say under `keys`. Nothing is given twice."""
    for key, more in texts_in(attached, lambda key, value: False):
        if key in keys and more.strip() not in text:
            text = f"{text}\n{more}" if text else more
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
