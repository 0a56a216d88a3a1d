"""A Slack workspace's export: a folder for each channel, with a file of messages for each day."""

import html
import re
from collections import Counter, defaultdict
from pathlib import PurePosixPath

from ..chat_message import type_of
from ..rows import Row, fold
from .channels import with_attached
from .conversation import Conversation, Message, identifier, shaped
from .times import seconds_of

DAY_FILE = re.compile(r"(.*/)?\d{4}-\d\d-\d\d\.json")
DIRECTORY = re.compile(r"(.*/)?(users|channels)\.json")
_SAID = (None, "bot_message", "thread_broadcast", "reply_broadcast", "file_share", "file_comment", "me_message")
_SHOWN = ("pretext", "title", "text", "value", "footer", "fallback", "preview", "plain_text")
_MARKUP = re.compile(r"<(?P<sign>[@#!]?)(?P<target>[^<>|]*)(\|(?P<label>[^<>]*))?>")
_MENTION = re.compile(r"(?<=[@#])[UWC][A-Z0-9]+\b")
_IN_THE_CHANNEL = "channel"


def is_message(row: Row) -> bool:
    return fold(str(row.fields.get("type"))) == "message" and "ts" in row.fields


def edited_at(row: Row) -> float | None:
    return seconds_of(shaped(row.get("edited"), dict, "edited").get("ts"))


def _path_of(row: Row) -> PurePosixPath:
    return PurePosixPath(row.source.replace("\\", "/"))


def _as_shown(markup: re.Match) -> str:
    return markup["sign"].replace("!", "@") + (markup["label"] or markup["target"])


class Workspaces:
    """The names and the team of each export, by its folder. Nothing else is taken of its list of users."""

    def __init__(self) -> None:
        self._names: dict[PurePosixPath, dict[str, str]] = defaultdict(dict)
        self._teams: dict[PurePosixPath, Counter[str]] = defaultdict(Counter)

    def take_name(self, row: Row) -> bool:
        """False for a row that is no user and no channel."""
        if not DIRECTORY.fullmatch(_path_of(row).name) or not row.has("id") or not row.has("name"):
            return False
        profile, export = shaped(row.get("profile"), dict, "profile"), _path_of(row).parent
        self._names[export][str(row.get("id"))] = str(
            profile.get("real_name") or row.get("real_name") or row.get("name")
        )
        self._teams[export].update(filter(None, [identifier(row.get("team_id"))]))
        return True

    def as_message_row(self, row: Row) -> Row:
        """Its parent is the first message of its thread, until `channel_of` has them all."""
        self._teams[_path_of(row).parent.parent].update(filter(None, [identifier(row.get("team"))]))
        profile = row.get("user_profile") if isinstance(row.get("user_profile"), dict) else {}
        thread, text = row.get("thread_ts"), str(row.get("text") or "")
        # What a person types is stored twice, as text and as a rich text block.
        blocks = [
            each for each in shaped(row.get("blocks"), list, "blocks") if not text or type_of(each) != "rich_text"
        ]
        text = with_attached(text, [blocks, row.get("attachments"), row.get("files")], _SHOWN)
        fields = {
            "conversation_id": str(_path_of(row).parent),
            "message_id": row.get("ts"),
            "parent_id": None if thread == row.get("ts") else thread,
            "role": "tool" if row.get("subtype") not in _SAID else "assistant" if row.get("bot_id") else "user",
            "speaker": identifier(profile.get("real_name") or row.get("username") or row.get("user")),
            "text": html.unescape(_MARKUP.sub(_as_shown, text)),
            "timestamp": row.get("ts"),
        }
        return Row(row.source, row.number, fields)

    def channel_of(self, folder: str, messages: list[Message]) -> Conversation:
        """A reply follows the one before it in its thread, and any other message the one before it in the channel."""
        export, name = PurePosixPath(folder).parent, PurePosixPath(folder).name or "slack"
        names, teams = self._names[export], self._teams[export].most_common(1)
        messages = sorted({each.id: each for each in messages}.values(), key=lambda each: each.time or 0.0)
        latest: dict[str, str] = {}
        for message in messages:
            thread = message.parent or _IN_THE_CHANNEL
            message.parent, latest[thread] = latest.get(thread, message.parent), message.id
            message.left_out = message.left_out and "service"
            message.speaker = names.get(message.speaker or "", message.speaker)
            message.text = _MENTION.sub(lambda found: names.get(found[0], found[0]), message.text)
        return Conversation(f"slack-{name}", "slack", messages, f"#{name}", workspace=teams[0][0] if teams else None)
