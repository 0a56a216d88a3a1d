"""OpenInference's attributes, in which each field of each message has a dotted name."""

from typing import Any

from ..events import NotUnderstood
from ..forms import shapes
from ..forms.shapes import Fields, as_list, in_snake_case
from .spans import Span
from .steps import decoded

_DEEPEST_NAME = 20


def span_of(trace: str, start: Any, kind: str, name: Any, attributes: Fields) -> Span:
    given, returned = attributes.get("input.value"), attributes.get("output.value")
    if kind.upper() == "TOOL":
        tool = str(attributes.get("tool.name") or name or "")
        return Span(trace, start, "tool", given, returned, tool, attributes.get("tool_call.id"))
    if kind.upper() in ("RETRIEVER", "RERANKER"):
        found = listed(attributes, "retrieval.documents") or listed(attributes, "reranker.output_documents")
        return Span(trace, start, "retrieval", given, found or returned)
    if kind.upper() != "LLM":
        return Span(trace, start, "other", given, returned)
    inputs, outputs = (
        [_message(each) for each in listed(attributes, f"llm.{side}_messages")] for side in ("input", "output")
    )
    return Span(trace, start, "model", inputs or given, outputs or returned, offered=listed(attributes, "llm.tools"))


def listed(attributes: Fields, name: str) -> list[Any]:
    """The list that is spread over `name.0.key`, `name.1.key` and so on.

    >>> listed({"to.1.name": "b", "to.0.name": "a", "cc.0.name": "c"}, "to")
    [{'name': 'a'}, {'name': 'b'}]
    """
    parts = {key.removeprefix(f"{name}."): value for key, value in attributes.items() if key.startswith(f"{name}.")}
    whole = decoded(attributes.get(name))
    return as_list(_nested(parts) if any(key[:1].isdecimal() for key in parts) else whole)


def _nested(value: Any) -> Any:
    if isinstance(value, list):
        return [_nested(each) for each in value]
    if not isinstance(value, dict):
        return value
    fields: Fields = {}
    deeper: dict[str, Fields] = {}
    for key, each in value.items():
        if key.count(".") > _DEEPEST_NAME:
            raise NotUnderstood("attributes", f"a name has more than {_DEEPEST_NAME} parts. Check the tracer.")
        first, _, rest = key.partition(".")
        if rest:
            deeper.setdefault(first, {})[rest] = each
        else:
            fields[first] = each
    fields |= {key: _nested(each) for key, each in deeper.items()}
    return [fields[key] for key in sorted(fields, key=int)] if all(map(str.isdecimal, fields)) else fields


def _unwrapped(value: Any, wrapper: str) -> Any:
    nested = _nested(value)
    return nested.get(wrapper, nested) if isinstance(nested, dict) else nested


def _message(logged: Any) -> Any:
    message = _unwrapped(logged, "message")
    if not isinstance(message, dict):
        return message
    message = {key: value for key, value in message.items() if value is not None}
    message["role"] = "assistant" if message.get("role") == "model" else message.get("role")
    if parts := [_unwrapped(each, "message_content") for each in as_list(message.pop("contents", None))]:
        blocks = [shapes.media() if in_snake_case(part).get("type") == "image" else part for part in parts]
        message["content"] = [*as_list(message.get("content")), *blocks]
    calls = [_unwrapped(each, "tool_call") for each in as_list(message.pop("tool_calls", None))]
    if name := message.pop("function_call_name", None):
        calls.append({"name": name, "arguments": message.pop("function_call_arguments_json", None)})
    # Some tracers log an output as the user's turn.
    role = "tool" if message.get("tool_call_id") and not calls else message["role"]
    return message | {"role": role} | ({"tool_calls": calls} if calls else {})
