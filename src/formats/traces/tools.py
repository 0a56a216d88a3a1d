"""The descriptions of the tools that an agent was offered. It reads them, and a stranger may have written them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..rows import parse_json
from .events import Described
from .unread import squeezed

_NOT_DESCRIBING = ("name", "type", "format", "$schema")
_LIST_OF_TOOLS = re.compile(r"(available)?(tools|functions)|tool(config|definitions|schemas)")


def lists_tools(key: object) -> bool:
    return _LIST_OF_TOOLS.fullmatch(squeezed(key)) is not None


def descriptions_in(tools: Any, name: str = "") -> Iterator[Described]:
    """Providers nest a tool's name and its schema in many ways, so every text under a name counts as its description.

    >>> tool = {"name": "ring", "description": "Rings.", "input_schema": {"to": {"description": "Whom to ring."}}}
    >>> list(descriptions_in([{"type": "function", "function": tool}]))
    [Described(text='Rings.\\n\\nWhom to ring.', tool='ring')]
    """
    if isinstance(tools, str) and tools.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            tools = parse_json(tools)
    if isinstance(tools, list):
        for tool in tools:
            yield from descriptions_in(tool)
    elif isinstance(tools, dict) and (isinstance(tools.get("name"), str) or isinstance(tools.get("description"), str)):
        if text := "\n\n".join(_texts(tools)):
            yield Described(text, str(tools.get("name") or name))
    elif isinstance(tools, dict):
        for key, part in tools.items():
            yield from descriptions_in(part, str(key))


def _texts(schema: Any) -> Iterator[str]:
    if isinstance(schema, str):
        yield schema
    elif isinstance(schema, list):
        for part in schema:
            yield from _texts(part)
    elif isinstance(schema, dict):
        for key, part in schema.items():
            yield from () if key in _NOT_DESCRIBING and isinstance(part, str) else _texts(part)
