"""A Discord channel, as DiscordChatExporter writes it in JSON."""

from ..rows import Row
from .channels import link_in_turn, person_said
from .conversation import Conversation, Message
from .fields import identifier, new_conversation, objects_in, shaped

_SAID = (None, "Default", "Reply", "19", "20")  # the last is a bot's answer to a command


def is_entry(row: Row) -> bool:
    return isinstance(row.get("messages"), list) and isinstance(row.get("channel"), dict) and row.has("guild")


def read(row: Row) -> Conversation:
    messages = [_message(place, each) for place, each in enumerate(objects_in(row.get("messages"), "messages"))]
    channel, guild = row.get("channel"), shaped(row.get("guild"), dict, "guild")
    title = " / ".join(str(part["name"]) for part in (guild, channel) if part.get("name"))
    name = identifier(channel.get("id"))
    return new_conversation("discord", name and f"discord-{name}", link_in_turn(messages), title)


def _message(place: int, fields: Row) -> Message:
    author, reference = (shaped(fields.get(name), dict, f"messages.{place}.{name}") for name in ("author", "reference"))
    embedded = [each.get("description") for each in objects_in(fields.get("embeds"), f"messages.{place}.embeds")]
    message = person_said(
        identifier(fields.get("id")) or str(place),
        identifier(reference.get("messageId")),
        author.get("nickname") or author.get("name"),
        str(fields.get("content") or "\n".join(str(text) for text in embedded if text)),
        fields.get("timestamp"),
        bool(author.get("isBot")),
    )
    message.left_out = None if identifier(fields.get("type")) in _SAID else "service"
    return message
