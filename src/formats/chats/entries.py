"""Each kind of export entry as a conversation. Only dialogue is taken: no author, account or profile field."""

import re
from collections.abc import Callable
from typing import Any

import xxhash

from ...errors import InputError
from ..rows import Row, fold
from .conversation import Conversation, Message
from .fields import identifier, new_message, parent_field, parent_id, text_of, time_of
from .message_rows import flat_message, is_newest_first
from .times import seconds_of

_CITATION = re.compile("\ue200[^\ue201]{0,500}\ue201|[\ue200-\ue206]")
_NODE_FIELDS = {"message", "parent", "children"}
_CLAUDE_ROOT = "00000000-0000-4000-8000-000000000000"
_CHATGPT_NOT_DIALOGUE = {
    "user_editable_context": "profile",
    "model_editable_context": "profile",
    "thoughts": "reasoning",
    "reasoning_recap": "reasoning",
}


def content_id(messages: list[Message]) -> str:
    return xxhash.xxh3_64_hexdigest(repr([(message.role, message.text) for message in messages]).encode())


def _shaped(value: Any, kind: type, field: str) -> Any:
    if value is not None and not isinstance(value, kind):
        raise InputError(f"{field} must be {'a list' if kind is list else 'an object'}. Correct or remove the entry.")
    return value or kind()


def _objects(value: Any, field: str) -> list[Row]:
    return [Row("", 0, _shaped(each, dict, f"each item of {field}")) for each in _shaped(value, list, field)]


def _conversation(
    source: str, name: Any, messages: list[Message], title: Any = None, created: Any = None, updated: Any = None
) -> Conversation:
    return Conversation(
        identifier(name) or content_id(messages),
        source,
        messages,
        identifier(title),
        seconds_of(created),
        seconds_of(updated),
    )


def _chatgpt(row: Row) -> Conversation:
    messages = []
    for name, node in _shaped(row.get("mapping"), dict, "mapping").items():
        node = _shaped(node, dict, f"mapping.{name}")
        message = _shaped(node.get("message"), dict, f"mapping.{name}.message")
        author, content, metadata = (
            _shaped(message.get(key), dict, f"mapping.{name}.message.{key}")
            for key in ("author", "content", "metadata")
        )
        kind, left_out = str(content.get("content_type", "text")), None
        if kind in _CHATGPT_NOT_DIALOGUE:
            left_out = _CHATGPT_NOT_DIALOGUE[kind]
        elif metadata.get("is_visually_hidden_from_conversation") or metadata.get("is_user_system_message"):
            left_out = "hidden"
        elif message.get("recipient") not in (None, "all") or kind not in ("text", "multimodal_text", "code"):
            left_out = "tool"
        text = _CITATION.sub("", text_of(content.get("parts")) or text_of(content.get("text")))
        messages.append(
            new_message(
                name, identifier(node.get("parent")), author.get("role"), text, message.get("create_time"), left_out
            )
        )
    name = row.get("conversation_id") or row.get("id")
    return _conversation("chatgpt", name, messages, row.get("title"), row.get("create_time"), row.get("update_time"))


def _claude(row: Row) -> Conversation:
    messages: list[Message] = []
    for place, each in enumerate(_objects(row.get("chat_messages"), "chat_messages")):
        parent = (
            identifier(each.get("parent_message_uuid"))
            if each.has("parent_message_uuid")
            else messages[-1].id
            if messages
            else None
        )
        # `text` may have the reasoning and tool placeholders mixed in, so the blocks come first.
        only_other_blocks = isinstance(each.get("content"), list) and any(
            isinstance(block, dict) and block.get("type") != "text" for block in each.get("content")
        )
        text = text_of(each.get("content")) or (
            "" if only_other_blocks and each.get("sender") != "human" else text_of(each.get("text"))
        )
        name = identifier(each.get("uuid")) or str(place)
        messages.append(
            new_message(
                name, None if parent == _CLAUDE_ROOT else parent, each.get("sender"), text, each.get("created_at")
            )
        )
    return _conversation(
        "claude", row.get("uuid"), messages, row.get("name"), row.get("created_at"), row.get("updated_at")
    )


def _open_assistant_tree(row: Row) -> Conversation:
    messages: list[Message] = []
    waiting: list[tuple[Row, str | None]] = [(Row("", 0, _shaped(row.get("prompt"), dict, "prompt")), None)]
    while waiting:
        each, parent = waiting.pop()
        messages.append(flat_message(each, str(len(messages))))
        messages[-1].parent = parent
        waiting += [(reply, messages[-1].id) for reply in reversed(_objects(each.get("replies"), "replies"))]
    return _conversation("openassistant", row.get("message_tree_id"), messages)


def _linear(source: str, field: str) -> Callable[[Row], Conversation]:
    def read(row: Row) -> Conversation:
        turns = _objects(row.get(field), field)
        _require_roles_and_content(turns, field)
        messages = [
            new_message(str(place), None, turn.get("role", turn.get("from")), text_of(_content_of(turn)), time_of(turn))
            for place, turn in enumerate(turns)
        ]
        if not _link_by_own_ids(turns, messages):
            messages = messages[::-1] if is_newest_first(messages) else messages
            for place, message in enumerate(messages):
                message.id, message.parent = str(place), str(place - 1) if place else None
        return _conversation(source, row.get("id", row.get("conversation_id")), messages, row.get("title"))

    return read


def _content_of(turn: Row) -> Any:
    return turn.get("content", turn.get("value"))


def _require_roles_and_content(turns: list[Row], field: str) -> None:
    """Many exports have a list of this name. These marks tell OpenAI's and ShareGPT's from the rest."""
    any_has_content = any(turn.has(name) for turn in turns for name in ("content", "value", "tool_calls"))
    for place, turn in enumerate(turns):
        if not turn.fields or str(turn.get("type")).endswith(("_call", "_call_output", "reasoning")):
            continue  # it holds no dialogue, and is counted as empty
        content = _content_of(turn)
        has_role = turn.has("role") or (turn.has("from") and turn.has("value"))
        is_elsewhere = content is None and any(turn.get(name) for name in ("text", "parts", "message", "body"))
        if not (has_role and any_has_content) or is_elsewhere or (isinstance(content, dict) and not text_of(content)):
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


def _has_marks(field: str, value: Any) -> bool:
    if field == "mapping":
        return isinstance(value, dict) and all(
            not isinstance(node, dict) or node.keys() & _NODE_FIELDS for node in value.values()
        )
    if field == "chat_messages":
        return isinstance(value, list) and all(
            not isinstance(each, dict) or "sender" in map(fold, each) for each in value
        )
    if field == "prompt":
        return isinstance(value, dict) and bool({"text", "content"} & set(map(fold, value)))
    return isinstance(value, dict | list)  # their readers say which mark is missing


_READERS = {
    "mapping": _chatgpt,
    "chat_messages": _claude,
    "prompt": _open_assistant_tree,
    "conversations": _linear("sharegpt", "conversations"),
    "messages": _linear("openai", "messages"),
}


def conversation_of(row: Row) -> Conversation | None:
    """None for an entry of no known kind, such as a folder in a ChatGPT export."""
    for field, read in _READERS.items():
        if _has_marks(field, row.get(field)):
            return read(row)
    return None
