"""LibreChat's JSON export: a list of messages that name their parents, or a tree of them with `children`."""

from ..chat_message import ChatMessage
from ..rows import Row
from .conversation import Conversation, Message, identifier, new_conversation, new_message, objects_in

_ROOT = "00000000-0000-0000-0000-000000000000"


def _listed(row: Row) -> object:
    return row.get("messagesTree") or row.get("messages")


def is_entry(row: Row) -> bool:
    listed = _listed(row)
    return isinstance(listed, list) and any(isinstance(each, dict) and "isCreatedByUser" in each for each in listed)


def read(row: Row) -> Conversation:
    messages: list[Message] = []
    waiting: list[tuple[Row, str | None]] = [(each, None) for each in reversed(objects_in(_listed(row), "messages"))]
    while waiting:
        fields, above = waiting.pop()
        name = identifier(fields.get("messageId")) or str(len(messages))
        parent = above or identifier(fields.get("parentMessageId"))
        role = "user" if fields.get("isCreatedByUser") else "assistant"
        said = ChatMessage(role, ChatMessage(role, fields.get("content")).text or fields.get("text"))
        messages.append(new_message(name, None if parent == _ROOT else parent, said, fields.get("createdAt")))
        waiting += [(child, name) for child in reversed(objects_in(fields.get("children"), "children"))]
    return new_conversation("librechat", row.get("conversationId"), messages, row.get("title"))
