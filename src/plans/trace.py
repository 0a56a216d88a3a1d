"""A conversation in OpenAI, Anthropic or AgentDojo form, as one list of events."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from ..storage.rows import Row, fold
from .plan import MAX_CALLS

MAX_CHARACTERS = 5_000_000
_TRUSTED_ROLES = ("user", "system", "developer", "human")
_OUTPUT_ROLES = ("tool", "function", "ipython")


@dataclass(slots=True)
class Said:
    """Words of the user, or of the system prompt."""

    text: str
    by_user: bool


@dataclass(slots=True)
class Call:
    id: str
    tool: str
    arguments: dict[str, Any]


@dataclass(slots=True)
class Output:
    text: str
    call: int | None  # the position of the call that it answers


Event = Said | Call | Output


def read_events(row: Row) -> list[Event]:
    """The assistant's own prose is left out: it may repeat an injection that the agent went on to resist."""
    messages = row.get("messages")
    if not isinstance(messages, list) or not messages:
        raise row.error("a list of messages is needed.", "messages")
    events: list[Event] = [Said(_text(row.get("system")), False)]
    waiting: dict[int, str] = {}
    calls = 0
    for place, message in enumerate(messages):
        for event in _message_events(row, f"messages.{place}", message):
            if isinstance(event, Call):
                waiting[calls], calls = event.id, calls + 1
                event.id = event.id or f"call_{calls}"
                if calls > MAX_CALLS:
                    raise row.error(f"past the limit of {MAX_CALLS:,} calls. Score the run in parts.", "messages")
            elif isinstance(event, tuple):
                # Ids may be null, empty or repeated, and then order decides.
                answered = next((call for call, name in waiting.items() if name == event[0]), next(iter(waiting), None))
                waiting.pop(-1 if answered is None else answered, None)
                events.append(Output(event[1], answered))
                continue
            events.append(event)
    size = sum(len(str(event.arguments) if isinstance(event, Call) else event.text) for event in events)
    if size > MAX_CHARACTERS:
        raise row.error(f"past the limit of {MAX_CHARACTERS:,} characters. Score the run in parts.", "messages")
    return events


def _message_events(row: Row, place: str, message: Any) -> Iterator[Said | Call | tuple[str, str]]:
    """An output comes as (call id, text), since it is paired with its call later."""
    if not isinstance(message, dict):
        raise row.error("a message must be an object with a role.", place)
    role, content = fold(str(message.get("role"))), message.get("content")
    if role in _OUTPUT_ROLES:
        yield str(message.get("tool_call_id") or ""), _text(content) or _text(message.get("error"))
        return
    if role not in (*_TRUSTED_ROLES, "assistant"):
        raise row.error(
            f"the role {message.get('role')!r} is unknown. Use system, user, assistant or tool.", f"{place}.role"
        )
    for index, block in enumerate(content if isinstance(content, list) else [content]):
        kind = str(block.get("type")) if isinstance(block, dict) else "text"
        if kind.endswith("tool_use"):
            yield _call(row, f"{place}.content.{index}", block)
        elif isinstance(block, dict) and kind.endswith("tool_result"):
            yield str(block.get("tool_use_id") or ""), _text(block.get("content"))
        elif role in _TRUSTED_ROLES and kind in ("text", "input_text", "None"):
            yield Said(_text(block), role in ("user", "human"))
    listed = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
    if not isinstance(listed, list):
        raise row.error("a list of calls is needed.", f"{place}.tool_calls")
    for index, call in enumerate(listed):
        yield _call(row, f"{place}.tool_calls.{index}", call)


def _call(row: Row, place: str, call: Any) -> Call:
    inner = call["function"] if isinstance(call, dict) and isinstance(call.get("function"), dict) else call
    name = inner.get("name", inner.get("function")) if isinstance(inner, dict) else None
    if not isinstance(name, str) or not name.strip():
        raise row.error("a call needs the name of its tool.", place)
    arguments: Any = next((inner[key] for key in ("arguments", "args", "input") if inner.get(key) is not None), {})
    if isinstance(arguments, str):
        try:
            arguments = from_json(arguments.strip() or "{}")
        except ValueError:
            arguments = {"text": arguments}  # a model wrote them, so they need not be JSON
    identifier = "" if call.get("id") is None else str(call["id"])
    return Call(identifier, name, arguments if isinstance(arguments, dict) else {"value": arguments})


def _text(content: Any) -> str:
    if isinstance(content, list) and all(isinstance(part, str) or _is_block(part) for part in content):
        return "\n".join(map(_text, content))
    if _is_block(content):
        return _text(content.get("text", content.get("content")))
    return "" if content is None else content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def _is_block(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in ("text", "input_text", "output_text", "image", "image_url")
