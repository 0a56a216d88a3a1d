"""What a span's input or output says, in whatever shape it was logged, as single steps that can be compared."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...chat_message import Block, BlockKind, ChatMessage, kind_of_type, type_of
from ...rows import leaves, parse_json
from ..blocks import read_call
from ..forms import chat_messages, chat_row, shapes
from ..forms.shapes import CONTINUES_TURN, Fields, as_list
from ..unread import signature

_PROMPT_KEYS = {"messages", "contents", "input", "prompt"}


def decoded(value: Any) -> Any:
    """Most tracers store a structure as the text of its JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return parse_json(value)
    return value


def is_schema(message: Any) -> bool:
    """Langfuse lists the tools' schemas among the messages."""
    match message:
        case {"role": "tool", "content": {"type": "function", "function": _}}:
            return True
    return False


def _messages(payload: Any, role: str) -> Iterator[Any]:
    """`role` is that of bare text."""
    match payload := decoded(payload):
        case None | "":
            return
        case str():
            yield {"role": role, "content": payload}
        case list() if all(kind_of_type(type_of(part)) is not BlockKind.UNKNOWN for part in payload) and any(
            kind_of_type(type_of(part)) is not BlockKind.THOUGHT for part in payload
        ):
            yield from chat_messages({"role": role, "content": payload})
        case list():
            for part in payload:
                yield from _messages(part, role)
        case dict() if is_schema(payload):
            return
        case {"messages": messages} if "role" not in payload:
            yield from _messages(payload.get("system") and {"role": "system", "content": payload["system"]}, role)
            yield from _messages(messages, role)
        case {"args": list(given), "kwargs": dict(named)}:  # a function that Langfuse's decorator observed
            yield from _messages([*given, named] if named.keys() & _PROMPT_KEYS else given, role)
        case {"generations": generations}:
            for each in (one for group in as_list(generations) for one in as_list(group)):
                yield from _messages(
                    (each.get("message") or each.get("text")) if isinstance(each, dict) else each, role
                )
        case dict() if role == "user" and "role" not in payload and (row := chat_row(payload)):
            yield from _messages(row, role)
        case {"input": str(words)} | {"prompt": str(words)} | {"output": str(words)} if "type" not in payload:
            yield {"role": role, "content": words}
        case _:
            yield from chat_messages(payload)


@dataclass(slots=True)
class Step:
    """A text, a call or an output, as a message of its own."""

    message: Any
    key: tuple[str, ...]  # equal for two logs of one step
    id: str = ""


def steps_of(payload: Any, role: str) -> Iterator[Step]:
    for message in _messages(payload, role):
        if not isinstance(message, dict) or "role" not in message:
            yield Step(message, ("unknown", str(message)))
        elif (said := ChatMessage.of(message)).role == "tool":
            yield Step(message, ("output", *leaves(said.content)), str(message.get("tool_call_id") or ""))
        else:
            yield from _steps_of_a_turn(said, message)


def _steps_of_a_turn(said: ChatMessage, message: Fields) -> Iterator[Step]:
    listed = [*as_list(message.get("tool_calls")), *as_list(message.get("function_call"))]
    calls = [read_call(each, "tool_calls") for each in listed]
    in_blocks = [read_call(block.value, "content") for block in said.blocks if block.kind is BlockKind.CALL]
    blocks = said.blocks + [
        Block.of(shapes.call(call.id, call.tool, call.arguments)) for call in calls if call not in in_blocks
    ]
    # The first step keeps the message's other fields, so that the reader checks them.
    others = {key: value for key, value in message.items() if key not in ("tool_calls", "function_call")}
    for block in [block for block in blocks if block.value] or [Block.of("")]:
        alone = others | {"content": [block.value]}
        if block.kind is BlockKind.CALL:
            call = read_call(block.value, "content")
            yield Step(alone, ("call", *signature(call.tool, call.arguments)), call.id)
        elif block.kind is BlockKind.OUTPUT:
            identifier = str(block.value.get("tool_use_id") or "")
            yield Step(alone, ("output", *leaves(block.value.get("content"))), identifier)
        else:
            yield Step(alone, (said.role, block.text or json.dumps(block.value, sort_keys=True)))
        others = {"role": message["role"], CONTINUES_TURN: True}
