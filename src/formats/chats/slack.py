"""A Slack workspace's export: a folder for each channel, with a file of messages for each day."""

import html
import re
from pathlib import PurePosixPath

from ..rows import Row
from .conversation import Conversation, Message
from .fields import identifier

DAY_FILE = re.compile(r"(.*/)?\d{4}-\d\d-\d\d\.json")
_SAID = (None, "bot_message", "thread_broadcast", "file_share", "me_message")
_MARKUP = re.compile(r"<(?P<sign>[@#!]?)(?P<target>[^<>|]*)(\|(?P<label>[^<>]*))?>")
_IN_THE_CHANNEL = "channel"


def is_message(row: Row) -> bool:
    return row.fields.get("type") == "message" and "ts" in row.fields


def as_message_row(row: Row) -> Row:
    """Its parent is the first message of its thread, until `channel_of` has them all."""
    profile = row.get("user_profile") if isinstance(row.get("user_profile"), dict) else {}
    thread = row.get("thread_ts")
    fields = {
        "conversation_id": PurePosixPath(row.source.replace("\\", "/")).parent.name or "slack",
        "message_id": row.get("ts"),
        "parent_id": None if thread == row.get("ts") else thread,
        "role": "tool" if row.get("subtype") not in _SAID else "assistant" if row.get("bot_id") else "user",
        "speaker": identifier(profile.get("real_name") or row.get("username") or row.get("user")),
        "text": html.unescape(_MARKUP.sub(_as_shown, str(row.get("text") or ""))),
        "timestamp": row.get("ts"),
    }
    return Row(row.source, row.number, fields)


def _as_shown(markup: re.Match) -> str:
    return markup["sign"].replace("!", "@") + (markup["label"] or markup["target"])


def channel_of(name: str, messages: list[Message]) -> Conversation:
    """A reply follows the one before it in its thread, and any other message the one before it in the channel."""
    messages = sorted({each.id: each for each in messages}.values(), key=lambda each: each.time or 0.0)
    latest: dict[str, str] = {}
    for message in messages:
        thread = message.parent or _IN_THE_CHANNEL
        message.parent, latest[thread] = latest.get(thread, message.parent), message.id
        message.left_out = message.left_out and "service"
    return Conversation(f"slack-{name}", "slack", messages, f"#{name}")
