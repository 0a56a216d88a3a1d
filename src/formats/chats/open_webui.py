"""Open WebUI's export: `chat.history.messages`, by their ids, with every branch."""

import re
from typing import Any

from ..chat_message import ChatMessage
from ..rows import Row
from .conversation import Conversation, Message, identifier, new_conversation, new_message, objects_in, shaped

# The interface keeps a model's reasoning and its calls of tools in the text.
_NOT_DIALOGUE = re.compile(r'<details type="(reasoning|tool_calls|code_interpreter)".*?(</details>\s*|\Z)', re.DOTALL)


def _chat(row: Row) -> dict[str, Any]:
    """Older exports have no `chat` around it."""
    return row.get("chat") if isinstance(row.get("chat"), dict) else row.fields


def is_entry(row: Row) -> bool:
    history = _chat(row).get("history")
    return isinstance(history, dict) and isinstance(history.get("messages"), dict)


def read(row: Row) -> Conversation:
    chat = _chat(row)
    messages = [
        _message(name, shaped(each, dict, f"history.messages.{name}"))
        for name, each in chat["history"]["messages"].items()
    ]
    messages.sort(key=lambda message: message.time or 0.0)  # the keys of an object may come in any order
    title, times = row.get("title") or chat.get("title"), (row.get("created_at"), row.get("updated_at"))
    return new_conversation("openwebui", row.get("id") or chat.get("id"), messages, title, *times)


def _message(name: str, fields: dict[str, Any]) -> Message:
    # Newer versions keep an answer as items of OpenAI's Responses API, and may leave `content` empty.
    items = [each for each in objects_in(fields.get("output"), "output") if each.get("type") == "message"]
    text = _NOT_DIALOGUE.sub("", ChatMessage.of(fields).text) or "\n\n".join(
        ChatMessage.of(each).text for each in items
    )
    said = ChatMessage(fields.get("role"), text)
    return new_message(name, identifier(fields.get("parentId")), said, fields.get("timestamp"))
