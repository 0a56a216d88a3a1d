"""The blocks and keys that every form is translated with. The blocks are Anthropic's, which the reader takes."""

import re
from typing import Any

Fields = dict[str, Any]
# Marks an assistant's message that its log has cut from a longer turn, so the calls before it need not have run yet.
CONTINUES_TURN = "continues_turn"
# A field of a gathered run, for what its log is known to lack.
GAPS = "gaps_of_the_log"
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")


def in_snake_case(fields: Any) -> Fields:
    """The fields that are set. A JSON API writes `toolCallId` where its Python SDK writes `tool_call_id`."""
    if not isinstance(fields, dict):
        return {}
    return {_CAPITAL.sub("_", key).lower(): value for key, value in fields.items() if value is not None}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def text(words: Any) -> Fields:
    return {"type": "text", "text": words}


def call(identifier: Any, tool: Any, arguments: Any) -> Fields:
    return {"type": "tool_use", "id": identifier, "name": tool, "input": arguments}


def output(identifier: Any, content: Any) -> Fields:
    return {"type": "tool_result", "tool_use_id": identifier, "content": content}


def document(words: Any) -> Fields:
    """With None, it is a document that is not logged as text, which the reader refuses."""
    return {"type": "document", "source": {"type": "text", "data": words}}


def outside(words: Any) -> Fields:
    """A message of text that the agent read, and that no person wrote to it."""
    return {"role": "user", "content": [document(words or "")]}


def media() -> Fields:
    return {"type": "image", "source": {}}


def attachment(media_type: Any) -> Fields:
    """A file that is logged as bytes or as a link."""
    return media() if str(media_type).startswith(("image", "audio", "video")) else document(None)
