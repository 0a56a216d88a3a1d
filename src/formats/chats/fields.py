"""The fields that every kind of chat export has in some spelling: ids, parents, roles, text and times."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from ...errors import InputError
from ..rows import Row, fold
from .conversation import Message
from .times import seconds_of

TIME_FIELDS = ("created_at", "timestamp", "created_date", "create_time", "time", "date")
_ROLES = {"human": "user", "prompter": "user", "gpt": "assistant", "bot": "assistant", "developer": "system"}
_TOOL_ROLES = ("tool", "function", "function_call", "observation", "ipython")
_TEXT_TYPES = ("text", "input_text", "output_text")
# Names are compared in lower case and without separators.
_PARENT = re.compile(
    r"(parent|(in)?(reply|replies|replied|response)to)(message|msg|post|comment|status|tweet)?(id|uuid)?"
)
_LIKE_A_PARENT = re.compile(
    r"^parent|parent(id|uuid)$|(repl(y|ies|ied)|respon\w+|answers?)to|^(reply|prev(ious)?)(message|msg)?id$"
)
_LARGEST_EXACT_FLOAT = 2**53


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


def text_of(content: Any) -> str:
    """A string, or the text blocks of a list."""
    if not isinstance(content, list | dict):
        return "" if content is None else str(content)
    parts = [
        part.get("text") if isinstance(part, dict) and part.get("type", "text") in _TEXT_TYPES else part
        for part in (content if isinstance(content, list) else [content])
    ]
    # The Assistants API wraps the words once more.
    parts = [part.get("value") if isinstance(part, dict) and "type" not in part else part for part in parts]
    return "\n".join(part for part in parts if isinstance(part, str) and part)


def time_of(row: Row) -> Any:
    return next((value for field in TIME_FIELDS if (value := row.get(field)) not in (None, "")), None)


def new_message(name: str, parent: str | None, role: Any, text: str, time: Any, left_out: str | None = None) -> Message:
    named = fold(str(role or "unknown"))
    left_out = left_out or ("tool" if named in _TOOL_ROLES else None)
    return Message(name, parent, _ROLES.get(named, named), text, seconds_of(time), left_out)
