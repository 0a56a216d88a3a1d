"""Vercel's AI SDK: the messages that go to a model, and those that a user interface keeps."""

from typing import Any

from . import shapes
from .shapes import Fields, as_list

# What the interface shows beside the dialogue. The model never reads it.
_SHOWN_ONLY = "step-start source source-url source-document tool-approval-request tool-approval-response".split()


def blocks_of(block: Fields) -> list[Fields] | None:
    kind, identifier = str(block.get("type")), block.get("toolCallId")
    if kind in _SHOWN_ONLY or kind.startswith("data-"):
        return []
    if kind == "tool-call":
        return [shapes.call(identifier, block.get("toolName"), block.get("input", block.get("args")))]
    if kind == "tool-result" and block.keys() & {"output", "result"}:
        return [shapes.output(identifier, _content_of(block["output"]) if "output" in block else block["result"])]
    if kind == "tool-invocation" and isinstance(block.get("toolInvocation"), dict):
        return _call_and_output(block["toolInvocation"], block["toolInvocation"].get("toolName"))
    if (kind == "dynamic-tool" or kind.startswith("tool-")) and "state" in block:
        return _call_and_output(block, block.get("toolName") or kind.removeprefix("tool-"))
    if kind == "file" and (media_type := block.get("mediaType") or block.get("mimeType")):
        return [shapes.attachment(media_type)]
    return None


def _call_and_output(part: Fields, tool: Any) -> list[Fields]:
    arguments = next((part[key] for key in ("input", "args", "rawInput") if part.get(key) is not None), None)
    answers = [part[key] for key in ("output", "result", "errorText") if part.get(key) is not None]
    answers += [""] if part.get("state") == "output-denied" else []
    identifier = part.get("toolCallId")
    return [shapes.call(identifier, tool, arguments), *(shapes.output(identifier, each) for each in answers[:1])]


def _content_of(output: Any) -> Any:
    match output:
        case {"type": "content", "value": parts}:
            return [part if isinstance(part, dict) and "text" in part else shapes.media() for part in as_list(parts)]
        case {"type": "text" | "json" | "error-text" | "error-json", "value": value}:
            return value
    return output


def message_of(message: Fields) -> Fields:
    """Version 4 lists a message's calls beside its text, and again in its parts if it has any."""
    if not isinstance(message.get("toolInvocations"), list) or message.get("parts"):
        return message
    calls = [{"type": "tool-invocation", "toolInvocation": each} for each in message["toolInvocations"]]
    return {key: value for key, value in message.items() if key != "toolInvocations"} | {"parts": calls}
