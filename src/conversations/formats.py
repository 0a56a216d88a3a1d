"""Each kind of export entry as a conversation. Only dialogue is taken: no author, account or profile field."""

import re
from collections.abc import Callable
from typing import Any

import xxhash

from ..errors import InputError
from ..storage.rows import Row, fold
from .times import seconds_of
from .tree import Conversation, Message

_ROLES = {"human": "user", "prompter": "user", "gpt": "assistant", "bot": "assistant", "developer": "system"}
_TOOL_ROLES = ("tool", "function", "function_call", "observation", "ipython")
_CITATION = re.compile("\ue200[^\ue201]{0,500}\ue201|[\ue200-\ue206]")
_CLAUDE_ROOT = "00000000-0000-4000-8000-000000000000"
_CHATGPT_NOT_DIALOGUE = {
    "user_editable_context": "profile",
    "model_editable_context": "profile",
    "thoughts": "reasoning",
    "reasoning_recap": "reasoning",
}
_TIME_FIELDS = ("created_at", "timestamp", "created_date", "create_time", "time", "date")


def identifier(value: Any) -> str | None:
    text = (
        "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    )
    return text or None


def content_id(messages: list[Message]) -> str:
    return xxhash.xxh3_64_hexdigest(repr([(message.role, message.text) for message in messages]).encode())


def _shaped(value: Any, kind: type, field: str) -> Any:
    if value is not None and not isinstance(value, kind):
        raise InputError(f"{field} must be {'a list' if kind is list else 'an object'}. Correct or remove the entry.")
    return value or kind()


def _objects(value: Any, field: str) -> list[Row]:
    return [Row("", 0, _shaped(each, dict, f"each item of {field}")) for each in _shaped(value, list, field)]


def _text(content: Any) -> str:
    """A string, or the text blocks of a list."""
    if not isinstance(content, list):
        return "" if content is None or isinstance(content, dict) else str(content)
    parts = [
        part.get("text") if isinstance(part, dict) and part.get("type", "text") == "text" else part for part in content
    ]
    return "\n".join(part for part in parts if isinstance(part, str) and part)


def _message(name: str, parent: str | None, role: Any, text: str, time: Any, left_out: str | None = None) -> Message:
    named = fold(str(role or "unknown"))
    left_out = left_out or ("tool" if named in _TOOL_ROLES else None)
    return Message(name, parent, _ROLES.get(named, named), text, seconds_of(time), left_out)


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
        text = _CITATION.sub("", _text(content.get("parts")) or _text(content.get("text")))
        messages.append(
            _message(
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
        text = _text(each.get("content")) or (
            "" if only_other_blocks and each.get("sender") != "human" else _text(each.get("text"))
        )
        name = identifier(each.get("uuid")) or str(place)
        messages.append(
            _message(name, None if parent == _CLAUDE_ROOT else parent, each.get("sender"), text, each.get("created_at"))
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
        messages = [
            _message(
                str(place),
                str(place - 1) if place else None,
                turn.get("role", turn.get("from")),
                _text(turn.get("content", turn.get("value"))),
                _time_of(turn),
            )
            for place, turn in enumerate(_objects(row.get(field), field))
        ]
        return _conversation(source, row.get("id", row.get("conversation_id")), messages, row.get("title"))

    return read


def _time_of(row: Row) -> Any:
    return next((value for field in _TIME_FIELDS if (value := row.get(field)) is not None), None)


def flat_message(row: Row, default_id: str | None = None) -> Message:
    name = identifier(row.get("message_id")) or default_id
    if name is None:
        raise InputError("message_id is empty. Give each message an id.")
    parent = identifier(row.get("parent_id"))
    deleted = fold(str(row.get("deleted"))) in ("true", "1", "yes")
    parent = None if parent is None or fold(parent) in ("null", "none", "nan") else parent
    return _message(
        name,
        parent,
        row.get("role"),
        _text(row.get("text", row.get("content"))),
        _time_of(row),
        "deleted" if deleted else None,
    )


def flat_conversation_id(row: Row) -> str | None:
    """The conversation of a row that is one message. None for any other row."""
    if not (row.has("message_id") and (row.has("text") or row.has("content"))):
        return None
    name = identifier(row.get("conversation_id", row.get("message_tree_id")))
    if name is None:
        raise InputError("conversation_id is missing or empty. Say which conversation each message is in.")
    return name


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
        if isinstance(row.get(field), dict | list):
            return read(row)
    return None
