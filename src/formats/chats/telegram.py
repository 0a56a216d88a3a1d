"""Telegram Desktop's `result.json`: one chat, or an entry of the whole account's `chats.list`."""

from ..rows import Row
from .channels import link_in_turn, person_said
from .conversation import Conversation, Message
from .fields import identifier, new_conversation, objects_in

_CHAT_TYPES = ("_chat", "_group", "_supergroup", "_channel", "saved_messages", "replies", "verification_codes")


def is_entry(row: Row) -> bool:
    return isinstance(row.get("messages"), list) and str(row.get("type")).endswith(_CHAT_TYPES)


def read(row: Row) -> Conversation:
    messages = [_message(place, each) for place, each in enumerate(objects_in(row.get("messages"), "messages"))]
    name = identifier(row.get("id"))
    return new_conversation("telegram", name and f"telegram-{name}", link_in_turn(messages), row.get("name"))


def _message(place: int, fields: Row) -> Message:
    text = fields.get("text")
    parts = [
        part.get("text") if isinstance(part, dict) else part for part in (text if isinstance(text, list) else [text])
    ]
    message = person_said(
        identifier(fields.get("id")) or str(place),
        None if fields.has("reply_to_peer_id") else identifier(fields.get("reply_to_message_id")),  # of another chat
        fields.get("from") or fields.get("from_id"),
        "".join(part for part in parts if isinstance(part, str)),
        fields.get("date_unixtime") or fields.get("date"),  # the date is in the exporter's zone
    )
    message.left_out = "service" if fields.get("type") == "service" else None
    return message
