"""A Discord channel, as DiscordChatExporter writes it in JSON."""

from ..rows import Row, fold
from .channels import link_in_turn, person_said, with_attached
from .conversation import Conversation, Message, identifier, new_conversation, objects_in, shaped

_SAID = ("", "default", "reply", "19", "20", "23")  # the last two are a bot's answers to commands
_SHOWN = ("content", "title", "description", "name", "value", "text", "question")


def is_entry(row: Row) -> bool:
    return isinstance(row.get("messages"), list) and isinstance(row.get("channel"), dict) and row.has("guild")


def read(row: Row) -> Conversation:
    messages = [_message(place, each) for place, each in enumerate(objects_in(row.get("messages"), "messages"))]
    channel, guild = row.get("channel"), shaped(row.get("guild"), dict, "guild")
    title = " / ".join(str(part["name"]) for part in (guild, channel) if part.get("name"))
    name = identifier(channel.get("id"))
    conversation = new_conversation("discord", name and f"discord-{name}", messages, title)
    conversation.missing_parents = link_in_turn(messages)
    return conversation


def _message(place: int, fields: Row) -> Message:
    author, reference = (shaped(fields.get(name), dict, f"messages.{place}.{name}") for name in ("author", "reference"))
    attached = [fields.get(name) for name in ("embeds", "forwardedMessage", "poll")]
    message = person_said(
        identifier(fields.get("id")) or str(place),
        None if reference.get("type") == "Forward" else identifier(reference.get("messageId")),
        author.get("nickname") or author.get("name"),
        with_attached(str(fields.get("content") or ""), attached, _SHOWN),
        fields.get("timestamp"),
        fields.get("timestampEdited"),
        bool(author.get("isBot")),
    )
    message.left_out = None if fold(identifier(fields.get("type")) or "") in _SAID else "service"
    return message
