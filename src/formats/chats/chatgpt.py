"""ChatGPT's export: a `mapping` of nodes, each with a message and its parent."""

import re
from contextlib import suppress
from typing import Any

from ..chat_message import ChatMessage
from ..rows import Row, parse_json
from .conversation import Conversation, Message, identifier, new_conversation, new_message, shaped

_CITATION = re.compile("\ue200[^\ue201]{0,500}\ue201|[\ue200-\ue206]|【[^【】†]{1,40}†[^【】]{0,300}】")
_NODE_FIELDS = {"message", "parent", "children"}
_NOT_DIALOGUE = {
    "user_editable_context": "profile",
    "model_editable_context": "profile",
    "thoughts": "reasoning",
    "reasoning_recap": "reasoning",
}


def is_entry(row: Row) -> bool:
    nodes = row.get("mapping")
    return isinstance(nodes, dict) and all(
        not isinstance(node, dict) or node.keys() & _NODE_FIELDS for node in nodes.values()
    )


def read(row: Row) -> Conversation:
    messages = [_message(name, node) for name, node in shaped(row.get("mapping"), dict, "mapping").items()]
    name = row.get("conversation_id") or row.get("id")
    return new_conversation("chatgpt", name, messages, row.get("title"), row.get("create_time"), row.get("update_time"))


def _message(name: str, node: Any) -> Message:
    node = shaped(node, dict, f"mapping.{name}")
    message = shaped(node.get("message"), dict, f"mapping.{name}.message")
    author, content, metadata = (
        shaped(message.get(key), dict, f"mapping.{name}.message.{key}") for key in ("author", "content", "metadata")
    )
    kind, left_out = str(content.get("content_type", "text")), None
    if kind in _NOT_DIALOGUE:
        left_out = _NOT_DIALOGUE[kind]
    elif metadata.get("is_visually_hidden_from_conversation") or metadata.get("is_user_system_message"):
        left_out = "hidden"
    elif message.get("recipient") not in (None, "all") or kind not in ("text", "multimodal_text", "code"):
        left_out = "tool"
    role = author.get("role")
    text = ChatMessage(role, content.get("parts")).text or ChatMessage(role, content.get("text")).text
    if report := _research_report(metadata):
        role, text, left_out = "assistant", report, None
    said = ChatMessage(role, _CITATION.sub("", text))
    return new_message(name, identifier(node.get("parent")), said, message.get("create_time"), left_out)


def _research_report(metadata: dict[str, Any]) -> str:
    """Deep research keeps its report in the state of a widget, which is JSON within a string."""
    found = metadata.get("chatgpt_sdk")
    for key in ("widget_state", "report_message", "content", "parts"):
        with suppress(ValueError):
            found = parse_json(found) if isinstance(found, str) else found
        found = found.get(key) if isinstance(found, dict) else None
    return ChatMessage("assistant", found).text
