"""The spans of one trace as one conversation. Each call of a model repeats much of what the one before was given."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from ...chat_message import Block, BlockKind, ChatMessage
from ...json_values import leaves
from ...rows import parse_json
from ..blocks import read_call
from ..events import NotUnderstood
from ..forms import chat_messages, chat_row, shapes
from ..forms.shapes import CONTINUES_TURN, Fields, as_list
from ..unread import signature


@dataclass(slots=True)
class Span:
    trace: str
    start: Any  # it sorts as the time does, within a trace
    kind: Literal["model", "tool", "other"]
    inputs: Any  # as they were logged
    outputs: Any
    tool: str = ""
    call_id: str | None = None


def decoded(value: Any) -> Any:
    """Most tracers store a structure as the text of its JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return parse_json(value)
    return value


def conversation_of(spans: list[Span]) -> list[Any] | None:
    """None for a trace in which no model and no tool was called."""
    spans = sorted(spans, key=lambda span: str(span.start or "").zfill(32))
    if all(span.kind == "other" for span in spans):
        return None
    models = [span for span in spans if span.kind == "model"]
    if any(not span.inputs and not span.outputs for span in models):
        raise NotUnderstood("", "a model's span holds no messages. Turn on the tracer's recording of content.")
    # Without a span of the model's, the request is in that of the agent, which begins first.
    speaking = models or [span for span in spans if span.kind == "other" and span.inputs][:1]
    if not speaking:
        raise NotUnderstood("", "no span holds the user's request. Export the spans of the model's calls too.")
    said = {id(span): [*_steps(span.inputs, "user"), *_steps(span.outputs, "assistant")] for span in speaking}
    by_models = _Conversation()
    for steps in said.values():
        by_models.extend(steps)
    whole, unclaimed = _Conversation(), by_models.calls.copy()
    for span in spans:
        if id(span) in said:
            whole.extend(said[id(span)])
        elif span.kind == "tool" and unclaimed[span.tool] > 0:
            unclaimed[span.tool] -= 1
        elif span.kind == "tool":
            call = shapes.call(span.call_id, span.tool, decoded(span.inputs))
            answers = [] if span.outputs is None else [shapes.output(span.call_id, span.outputs)]
            whole.messages.append({"role": "assistant", "content": [call, *answers]})
    return whole.messages


def _messages(payload: Any, role: str) -> Iterator[Any]:
    """`role` is that of bare text."""
    match payload := decoded(payload):
        case None | "":
            return
        case str():
            yield {"role": role, "content": payload}
        case list():
            for part in payload:
                yield from _messages(part, role)
        case {"role": "tool", "content": {"type": "function", "function": _}}:  # Langfuse lists the schemas so
            return
        case {"messages": messages} if "role" not in payload:
            yield from _messages(payload.get("system") and {"role": "system", "content": payload["system"]}, role)
            yield from _messages(messages, role)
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
class _Step:
    """A text, a call or an output, as a message of its own."""

    message: Any
    key: tuple[str, ...]  # equal for two logs of one step
    id: str = ""


def _steps(payload: Any, role: str) -> Iterator[_Step]:
    for message in _messages(payload, role):
        if not isinstance(message, dict) or "role" not in message:
            yield _Step(message, ("unknown", str(message)))
        elif (said := ChatMessage.of(message)).role == "tool":
            yield _Step(message, ("output", *leaves(said.content)), str(message.get("tool_call_id") or ""))
        else:
            yield from _steps_of_a_turn(said, message)


def _steps_of_a_turn(said: ChatMessage, message: Fields) -> Iterator[_Step]:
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
            yield _Step(alone, ("call", *signature(call.tool, call.arguments)), call.id)
        elif block.kind is BlockKind.OUTPUT:
            identifier = str(block.value.get("tool_use_id") or "")
            yield _Step(alone, ("output", *leaves(block.value.get("content"))), identifier)
        else:
            yield _Step(alone, (said.role, block.text or json.dumps(block.value, sort_keys=True)))
        others = {"role": message["role"], CONTINUES_TURN: True}


class _Conversation:
    def __init__(self) -> None:
        self.messages: list[Any] = []
        self.calls = Counter[str]()  # by tool
        self._ids: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._written: set[str] = set()

    def extend(self, steps: list[_Step]) -> None:
        """Add those of one span's steps that no span before it held."""
        seen = Counter[tuple[str, ...]]()
        for step in steps:
            seen[step.key] += 1
            known = self._ids[step.key]
            if seen[step.key] <= len(known) and (not step.id or step.id in known or "" in known):
                continue
            known.append(step.id)
            if step.key[0] == "call":
                self.calls[step.key[1]] += 1
                self._written.update(leaves(step.message["content"][0].get("input")))
            # What an agent tells its sub-agent comes as a user's turn, and must not count as the user's wish.
            if not (step.key[0] == "user" and step.key[1] in self._written):
                self.messages.append(step.message)
