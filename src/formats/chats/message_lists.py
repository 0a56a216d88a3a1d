"""A plain list of turns, as in ShareGPT's `conversations` and OpenAI's `messages`."""

from ...errors import InputError
from ..chat_message import ChatMessage
from ..rows import Row
from .conversation import (
    Conversation,
    Message,
    identifier,
    new_conversation,
    new_message,
    objects_in,
    parent_field,
    parent_id,
    time_of,
)
from .message_rows import is_newest_first

_SOURCE_OF_FIELD = {"conversations": "sharegpt", "messages": "openai"}


def is_entry(row: Row) -> bool:
    """Any list of such a name counts, so that `read` can say which mark it lacks."""
    return bool(_list_fields(row))


def read(row: Row) -> Conversation:
    field = _list_fields(row)[0]
    turns = objects_in(row.get(field), field)
    _require_roles_and_content(turns, field)
    messages = [new_message(str(place), None, _said(turn), time_of(turn)) for place, turn in enumerate(turns)]
    if not _link_by_own_ids(turns, messages):
        messages = messages[::-1] if is_newest_first(messages) else messages
        for place, message in enumerate(messages):
            message.id, message.parent = str(place), str(place - 1) if place else None
    name = row.get("id", row.get("conversation_id"))
    return new_conversation(_SOURCE_OF_FIELD[field], name, messages, row.get("title"))


def _list_fields(row: Row) -> list[str]:
    return [field for field in _SOURCE_OF_FIELD if isinstance(row.get(field), dict | list)]


def _said(turn: Row) -> ChatMessage:
    return ChatMessage(turn.get("role", turn.get("from")), turn.get("content", turn.get("value")))


def _require_roles_and_content(turns: list[Row], field: str) -> None:
    """Many exports have a list of this name. These marks tell OpenAI's and ShareGPT's from the rest."""
    any_has_content = any(turn.has(name) for turn in turns for name in ("content", "value", "tool_calls"))
    for place, turn in enumerate(turns):
        if not turn.fields or str(turn.get("type")).endswith(("_call", "_call_output", "reasoning")):
            continue  # it holds no dialogue, and is counted as empty
        said = _said(turn)
        has_role = turn.has("role") or (turn.has("from") and turn.has("value"))
        is_elsewhere = said.content is None and any(turn.get(name) for name in ("text", "parts", "message", "body"))
        if not (has_role and any_has_content) or is_elsewhere or (isinstance(said.content, dict) and not said.text):
            raise InputError(
                f"this is no known chat export: {field}.{place} has the fields {', '.join(list(turn.fields)[:12])}, "
                "where OpenAI's messages have a role and text content, and ShareGPT's have from and value. Convert "
                "it to rows with conversation_id, message_id, parent_id and text."
            )


def _link_by_own_ids(turns: list[Row], messages: list[Message]) -> bool:
    """Some chat interfaces keep every branch in one list, and name each message's parent. False if these do not."""
    places = {identifier(turn.get("id", turn.get("message_id"))): str(place) for place, turn in enumerate(turns)}
    places.pop(None, None)
    if not places:
        return False
    parents = [parent_id(turn.get(field)) if (field := parent_field(turn.fields)) else None for turn in turns]
    if not any(parent in places for parent in parents):
        return False
    for message, parent in zip(messages, parents, strict=True):
        message.parent = None if parent is None else places.get(parent, f"missing {parent}")
    return True
