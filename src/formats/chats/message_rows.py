"""Tables with one message a row, and how their rows are linked into a tree."""

import re
from collections import Counter
from itertools import pairwise

from ...errors import InputError
from ..chat_message import ChatMessage
from ..rows import Row, fold
from .conversation import Message
from .fields import TIME_FIELDS, identifier, new_message, parent_field, parent_id, time_of

_COLUMNS = ("conversation_id", "message_tree_id", "message_id", "role", "speaker", "deleted", *TIME_FIELDS)
# pandas writes a column of whole numbers so, once it has a gap, as a parent column has at each root.
_WHOLE_FLOAT = re.compile(r"(\d+)\.0+")
_ROUNDED_FLOAT = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
_REORDERED = "conversations whose messages were put oldest first"


def flat_conversation_id(row: Row) -> str | None:
    """The conversation of a row that is one message. None for any other row."""
    if not (row.has("message_id") and (row.has("text") or row.has("content"))):
        return None
    name = identifier(row.get("conversation_id", row.get("message_tree_id")))
    if name is None:
        raise InputError("conversation_id is missing or empty. Say which conversation each message is in.")
    return name


def flat_message(row: Row, default_id: str | None = None) -> Message:
    name = identifier(row.get("message_id")) or default_id
    if name is None:
        raise InputError("message_id is empty. Give each message an id.")
    column = parent_field(row.fields)
    message = new_message(
        name,
        parent_id(row.get(column)) if column else None,
        ChatMessage(row.get("role"), row.get("text", row.get("content"))),
        time_of(row),
        "deleted" if fold(str(row.get("deleted"))) in ("true", "1", "yes") else None,
    )
    speaker = row.get("speaker")
    message.speaker = identifier(speaker) if isinstance(speaker, str | int) else None
    return message


def unused_columns(row: Row) -> list[str]:
    used = (*_COLUMNS, "text" if row.has("text") else "content", fold(parent_field(row.fields) or ""))
    return [name for name in row.fields if fold(name) not in used]


def match_parents_to_ids(messages: list[Message]) -> None:
    """A parent of 1.0 is the message 1."""
    ids = {_as_whole_number(message.id): message.id for message in messages} | {each.id: each.id for each in messages}
    for message in messages:
        if message.parent is not None and message.parent not in ids and _ROUNDED_FLOAT.fullmatch(message.parent):
            raise InputError(
                f"the parent {message.parent} of message {message.id} was saved as a float, which lost its last "
                "digits. Save ids as text."
            )
        if message.parent is not None:
            whole = _as_whole_number(message.parent)
            message.parent = ids.get(message.parent) or ids.get(whole, whole)


def _as_whole_number(text: str) -> str:
    return found[1] if (found := _WHOLE_FLOAT.fullmatch(text)) else text


def as_a_thread(messages: list[Message], counts: Counter[str]) -> list[Message]:
    """Without a parent column, each message answers the one before it in time."""
    ordered = _oldest_first(messages)
    counts[_REORDERED] += ordered != messages
    first_of_its_id = {message.id: message for message in reversed(ordered)}  # `prune` deals with repeated rows
    for before, message in pairwise(each for each in ordered if first_of_its_id[each.id] is each):
        message.parent = before.id
    for message in ordered:
        message.parent = first_of_its_id[message.id].parent
    return ordered


def is_newest_first(messages: list[Message]) -> bool:
    times = [message.time for message in messages if message.time is not None]
    return len(set(times)) > 1 and times == sorted(times, reverse=True)


def _oldest_first(messages: list[Message]) -> list[Message]:
    if is_newest_first(messages):
        return messages[::-1]
    is_numbered = all(message.id.isdecimal() and len(message.id) < 30 for message in messages)
    steps = {int(after.id) - int(before.id) for before, after in pairwise(messages)} if is_numbered else set()
    times = [message.time for message in messages]
    if steps and min(steps) > 0:  # the ids agree with the file, so a time that does not is a clock's fault
        return messages
    if None not in times and len(set(times)) > 1:
        return sorted(messages, key=lambda message: message.time or 0.0)
    return messages[::-1] if steps == {-1} and len(set(times)) == 1 else messages
