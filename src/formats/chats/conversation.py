"""A conversation as an export gives it, and the fields that every export has in some spelling."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import xxhash

from ...errors import InputError
from ..chat_message import ChatMessage
from ..rows import Row, fold
from .times import seconds_of

TIME_FIELDS = ("created_at", "timestamp", "created_date", "create_time", "time", "date")
# Names are compared in lower case and without separators.
_PARENT = re.compile(
    r"(parent|(in)?(reply|replies|replied|response)to)(message|msg|post|comment|status|tweet)?(id|uuid)?"
)
_LIKE_A_PARENT = re.compile(
    r"^parent|parent(id|uuid)$|(repl(y|ies|ied)|respon\w+|answers?)to|^(reply|prev(ious)?)(message|msg)?id$"
)
_LARGEST_EXACT_FLOAT = 2**53


@dataclass(slots=True)
class Message:
    id: str
    parent: str | None
    role: str
    text: str
    time: float | None = None
    left_out: str | None = None  # why it is no part of the dialogue
    speaker: str | None = None  # in a chat between people
    edited: float | None = field(default=None, compare=False)  # when, in such a chat


@dataclass(slots=True)
class Conversation:
    id: str
    source: str
    messages: list[Message]
    title: str | None = None
    created: float | None = None
    updated: float | None = None
    # For each message that answers a message which is not here, that message's id. A later import may bring it.
    missing_parents: dict[str, str] = field(default_factory=dict)
    workspace: str | None = None  # of Slack, where many have a channel of one name


def identifier(value: Any) -> str | None:
    if isinstance(value, float) and value.is_integer():
        if abs(value) > _LARGEST_EXACT_FLOAT:
            raise InputError(f"the id {value!r} was saved as a float, which lost its last digits. Save ids as text.")
        value = int(value)
    return ("" if value is None else str(value).strip()) or None


def parent_field(fields: Iterable[str]) -> str | None:
    """The field that names a message's parent. One that only looks as if it might is refused."""
    return _parent_field(tuple(fields))


@lru_cache(maxsize=256)
def _parent_field(fields: tuple[str, ...]) -> str | None:
    names = {re.sub(r"[\W_]", "", field.casefold()): field for field in fields}
    if known := [name for name in names if _PARENT.fullmatch(name)]:
        # An id comes before a bare `parent`, which may be the parent's text.
        return names[min(known, key=lambda name: (name != "parentid", not name.endswith("id")))]
    if doubtful := [field for name, field in names.items() if _LIKE_A_PARENT.search(name)]:
        raise InputError(
            f"{doubtful[0]} may name each message's parent. If it does, rename it parent_id. If not, remove it."
        )
    return None


def parent_id(value: Any) -> str | None:
    if isinstance(value, dict | list):
        raise InputError("a parent must be given as one message's id. Correct the column.")
    parent = identifier(value)
    return None if parent is None or fold(parent) in ("null", "none", "nan", "<na>") else parent


def time_of(row: Row) -> Any:
    return next((value for field in TIME_FIELDS if (value := row.get(field)) not in (None, "")), None)


def new_message(name: str, parent: str | None, said: ChatMessage, time: Any, left_out: str | None = None) -> Message:
    left_out = left_out or ("tool" if said.role == "tool" else None)
    return Message(name, parent, said.role, said.text, seconds_of(time), left_out)


def content_id(messages: list[Message]) -> str:
    return xxhash.xxh3_64_hexdigest(repr([(message.role, message.text) for message in messages]).encode())


def shaped(value: Any, kind: type, field: str) -> Any:
    """`value` if it is of this `kind`, and an empty one if it is missing."""
    if value is not None and not isinstance(value, kind):
        raise InputError(f"{field} must be {'a list' if kind is list else 'an object'}. Correct or remove the entry.")
    return value or kind()


def objects_in(value: Any, field: str) -> list[Row]:
    return [Row("", 0, shaped(each, dict, f"each item of {field}")) for each in shaped(value, list, field)]


def new_conversation(
    source: str, name: Any, messages: list[Message], title: Any = None, created: Any = None, updated: Any = None
) -> Conversation:
    return Conversation(
        identifier(name) or content_id(messages),
        source,
        messages,
        identifier(title),
        seconds_of(created),
        seconds_of(updated),
    )
