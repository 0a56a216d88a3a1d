"""Telegram Desktop's `result.json`: one chat, or an entry of the whole account's `chats.list`."""

from ..rows import Row
from .channels import link_in_turn, person_said, with_attached
from .conversation import Conversation, Message, identifier, new_conversation, objects_in

_CHAT_TYPES = ("_chat", "_group", "_supergroup", "_channel", "saved_messages", "replies", "verification_codes")
_ATTACHED = ("title", "poll", "todo_list", "place_name", "address", "invoice_information")
_SHOWN = ("title", "question", "text", "description", "place_name", "address")


def is_entry(row: Row) -> bool:
    return isinstance(row.get("messages"), list) and str(row.get("type")).endswith(_CHAT_TYPES)


def read(row: Row) -> Conversation:
    entries = objects_in(row.get("messages"), "messages")
    messages = [_message(place, each) for place, each in enumerate(entries)]
    topics = {message.id for message, each in zip(messages, entries, strict=True) if _opens_a_topic(each)}
    name = identifier(row.get("id"))
    conversation = new_conversation("telegram", name and f"telegram-{name}", messages, row.get("name"))
    conversation.missing_parents = link_in_turn(messages, topics)
    return conversation


def _opens_a_topic(fields: Row) -> bool:
    """In a forum, each later message of the topic names this one as its parent."""
    return fields.get("action") == "topic_created"


def _message(place: int, fields: Row) -> Message:
    text = fields.get("text")
    parts = [
        part.get("text") if isinstance(part, dict) else part for part in (text if isinstance(text, list) else [text])
    ]
    attached = {name: fields.get(name) for name in _ATTACHED}
    message = person_said(
        identifier(fields.get("id")) or str(place),
        None if fields.has("reply_to_peer_id") else identifier(fields.get("reply_to_message_id")),  # of another chat
        fields.get("from") or fields.get("actor") or fields.get("from_id"),
        with_attached("".join(part for part in parts if isinstance(part, str)), attached, _SHOWN),
        fields.get("date_unixtime") or fields.get("date"),  # the date is in the exporter's zone
        fields.get("edited_unixtime") or fields.get("edited"),
    )
    message.left_out = "service" if fields.get("type") == "service" and not _opens_a_topic(fields) else None
    return message
