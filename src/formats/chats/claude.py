"""Claude's export: a list of `chat_messages`, which name their parents in newer exports."""

from ..chat_message import BlockKind, ChatMessage
from ..rows import Row, fold
from .conversation import Conversation, Message, identifier, new_conversation, new_message, objects_in

_ROOT = "00000000-0000-4000-8000-000000000000"
_WRITTEN_BY = {"artifacts": ("content", "new_str"), "create_file": ("file_text",)}


def is_entry(row: Row) -> bool:
    messages = row.get("chat_messages")
    return isinstance(messages, list) and all(
        not isinstance(message, dict) or "sender" in map(fold, message) for message in messages
    )


def read(row: Row) -> Conversation:
    messages: list[Message] = []
    for place, fields in enumerate(objects_in(row.get("chat_messages"), "chat_messages")):
        if fields.has("parent_message_uuid"):
            parent = identifier(fields.get("parent_message_uuid"))
        else:
            parent = messages[-1].id if messages else None
        name = identifier(fields.get("uuid")) or str(place)
        messages.append(
            new_message(name, None if parent == _ROOT else parent, _whole(fields), fields.get("created_at"))
        )
    created, updated = row.get("created_at"), row.get("updated_at")
    return new_conversation("claude", row.get("uuid"), messages, row.get("name"), created, updated)


def _whole(fields: Row) -> ChatMessage:
    """With what the user pasted, and the artifacts that the model wrote. Both are often the message's main text."""
    said = _said(fields)
    pasted = [each.get("extracted_content") for each in objects_in(fields.get("attachments"), "attachments")]
    blocks = ChatMessage(said.logged_role, fields.get("content")).blocks
    calls = [
        block.value for block in blocks if block.kind is BlockKind.CALL and isinstance(block.value.get("input"), dict)
    ]
    written = [call["input"].get(field) for call in calls for field in _WRITTEN_BY.get(str(call.get("name")), ())]
    texts = [text for text in (said.text, *pasted, *written) if isinstance(text, str) and text.strip()]
    return ChatMessage(said.logged_role, "\n\n".join(texts))


def _said(fields: Row) -> ChatMessage:
    """The blocks come first, since `text` may have the reasoning and placeholders for tools mixed in."""
    sender, content = fields.get("sender"), fields.get("content")
    has_other_blocks = isinstance(content, list) and any(
        isinstance(block, dict) and block.get("type") != "text" for block in content
    )
    in_blocks = ChatMessage(sender, content)
    if in_blocks.text or (has_other_blocks and sender != "human"):
        return in_blocks
    return ChatMessage(sender, fields.get("text"))
