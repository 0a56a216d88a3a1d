"""OpenTelemetry's spans, as OTLP JSON or singly, with the attributes of GenAI, OpenInference, Langfuse or Vercel."""

from typing import Any

from ..forms.shapes import Fields, as_list, in_snake_case
from . import langfuse, open_inference
from .spans import Span
from .steps import decoded

_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content")


def spans_in(row: Fields) -> list[Span] | None:
    named = in_snake_case(row)
    if "resource_spans" in named:
        scopes = [scope for each in as_list(named["resource_spans"]) for scope in _listed(each, "scope_spans")]
        return [_span(in_snake_case(span)) for scope in scopes for span in _listed(scope, "spans")]
    # A table of spans has a column for each attribute.
    in_columns = {key.removeprefix("attributes."): value for key, value in row.items() if key.startswith("attributes.")}
    if "name" in named and (in_columns or isinstance(named.get("attributes"), dict | list)):
        return [_span({"attributes": in_columns} | named)]
    return None


def _listed(fields: Any, key: str) -> list[Any]:
    return as_list(in_snake_case(fields).get(key))


def _span(span: Fields) -> Span:
    attributes = _attributes(span.get("attributes"))
    for event in as_list(span.get("events")):  # the conventions let the messages stand in an event instead
        attributes = _attributes(in_snake_case(event).get("attributes")) | attributes
    trace = span.get("trace_id") or in_snake_case(span.get("context")).get("trace_id") or span.get("context.trace_id")
    trace, start = str(trace or ""), span.get("start_time_unix_nano") or span.get("start_time")
    if kind := attributes.get("openinference.span.kind") or span.get("span_kind"):
        return open_inference.span_of(trace, start, str(kind), span.get("name"), attributes)
    if kind := attributes.get("langfuse.observation.type"):
        logged = {part: attributes.get(f"langfuse.observation.{part}") for part in ("input", "output")}
        return langfuse.span_of(logged | {"type": kind, "name": span.get("name"), "start_time": start}, trace)
    if "ai.toolCall.name" in attributes or "ai.prompt.messages" in attributes:
        return _of_vercel(trace, start, attributes)
    operation = attributes.get("gen_ai.operation.name")
    if operation == "execute_tool" or (operation is None and "gen_ai.tool.name" in attributes):
        arguments, result = (attributes.get(f"gen_ai.tool.call.{part}") for part in ("arguments", "result"))
        tool, call_id = str(attributes.get("gen_ai.tool.name") or ""), attributes.get("gen_ai.tool.call.id")
        return Span(trace, start, "tool", arguments, result, tool, call_id)
    if operation == "retrieval":
        query, found = (attributes.get(f"gen_ai.retrieval.{part}") for part in ("query.text", "documents"))
        return Span(trace, start, "retrieval", query, found)
    inputs = decoded(attributes.get("gen_ai.input.messages")) or open_inference.listed(attributes, "gen_ai.prompt")
    outputs = attributes.get("gen_ai.output.messages") or open_inference.listed(attributes, "gen_ai.completion")
    if inputs and (system := decoded(attributes.get("gen_ai.system_instructions"))):
        inputs = [{"role": "system", "parts": as_list(system)}, *as_list(inputs)]
    is_unnamed_model = operation is None and (inputs or outputs or "gen_ai.request.model" in attributes)
    offered = attributes.get("gen_ai.tool.definitions") or open_inference.listed(attributes, "llm.request.functions")
    is_model = operation in _MODEL_OPERATIONS or is_unnamed_model
    return Span(trace, start, "model" if is_model else "other", inputs, outputs, offered=offered)


def _of_vercel(trace: str, start: Any, attributes: Fields) -> Span:
    """The telemetry of Vercel's AI SDK."""
    tool = {key.removeprefix("ai.toolCall."): value for key, value in attributes.items() if "ai.toolCall." in key}
    if "name" in tool:
        given, returned = tool.get("args", tool.get("input")), tool.get("result", tool.get("output"))
        return Span(trace, start, "tool", given, returned, str(tool["name"]), tool.get("id"))
    calls = as_list(decoded(attributes.get("ai.response.toolCalls")))
    blocks = [call | {"type": "tool-call"} if isinstance(call, dict) else call for call in calls]
    answer = {"role": "assistant", "content": [*as_list(attributes.get("ai.response.text")), *blocks]}
    return Span(
        trace, start, "model", attributes["ai.prompt.messages"], answer, offered=attributes.get("ai.prompt.tools")
    )


def _attributes(logged: Any) -> Fields:
    """By their dotted names, from OTLP's list of keys and values, or from an object that may be nested."""
    if isinstance(logged, list):
        return {str(pair.get("key")): _value(pair.get("value")) for pair in logged if isinstance(pair, dict)}
    flat: Fields = {}
    for key, value in (logged if isinstance(logged, dict) else {}).items():
        flat[key] = value
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": each for inner, each in _attributes(value).items()}
    return flat


def _value(typed: Any) -> Any:
    match list(in_snake_case(typed).items()):
        case [("array_value", array)]:
            return [_value(each) for each in _listed(array, "values")]
        case [("kvlist_value", pairs)]:
            return _attributes(_listed(pairs, "values"))
        case [(_, value)]:
            return value
    return None
