"""What callers pass to the Python classes, as the plain values that a file would have held."""

import json
import re
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from ..errors import InputError
from .rows import parse_json

_SURROGATE = re.compile("[\ud800-\udfff]")


def as_json(value: Any, name: str) -> Any:
    """Generators become lists, dates become text, and an SDK's objects become their fields."""
    try:
        return parse_json(json.dumps(value, default=_jsonable))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{name} cannot be read as JSON ({error}). Give dictionaries, lists and text.") from error


def _jsonable(value: Any) -> Any:
    if isinstance(value, bytes):  # Bedrock's images are bytes that are no text
        return value.decode(errors="replace")
    return to_jsonable_python(value, fallback=_fields_or_items)


def _fields_or_items(value: Any) -> Any:
    """For what pydantic does not know."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    if isinstance(value, Iterable):
        return list(value)
    if fields := {key: each for key, each in getattr(value, "__dict__", {}).items() if not key.startswith("_")}:
        return fields
    raise TypeError(f"it holds {reprlib.repr(value)}")


def as_texts(values: Any, name: str, allow_none: bool = False) -> list[Any]:
    """Any iterable of strings as a list. Half of a surrogate pair, which no tokenizer takes, becomes U+FFFD."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"{name} is {reprlib.repr(values)}. Give a list of texts.")
    texts = []
    for index, value in enumerate(values):
        if not isinstance(value, str) and not (allow_none and value is None):
            raise InputError(f"{name}[{index}] is {reprlib.repr(value)}, where text is needed.")
        texts.append(None if value is None else _SURROGATE.sub("\ufffd", value))
    return texts
