"""The parts of Google's Gemini API, as its JSON and its Python SDK spell them."""

from . import shapes
from .shapes import Fields, in_snake_case

_BESIDE_PAYLOAD = ("thought", "thought_signature", "video_metadata", "media_resolution", "part_metadata")


def blocks_of(block: Fields) -> list[Fields] | None:
    part = in_snake_case(block)
    payloads = [(key, value) for key, value in part.items() if key not in _BESIDE_PAYLOAD]
    match payloads:
        case [("text", str(words))] if len(block) > 1:
            return [] if part.get("thought") else [shapes.text(words)]
        case [("function_call", dict(call))] if not in_snake_case(call).get("partial_args"):
            return [shapes.call(call.get("id"), call.get("name"), call.get("args"))]
        case [("function_response" | "tool_response", dict(answer))]:
            return [shapes.output(answer.get("id"), _without_wrapper(answer.get("response")))]
        case [("tool_call", dict(call))]:  # of a tool that Google runs itself
            named = in_snake_case(call)
            return [shapes.call(call.get("id"), named.get("tool_name") or named.get("tool_type"), call.get("args"))]
        case [("executable_code", dict(code))]:
            return [shapes.call(None, "code_execution", {"code": code.get("code")})]
        case [("code_execution_result", dict(result))]:
            return [shapes.output(None, result.get("output") or "")]
        case [("inline_data" | "file_data", dict(file))]:
            return [shapes.attachment(in_snake_case(file).get("mime_type"))]
        case [] if part:
            return []
    return None


def _without_wrapper(response: object) -> object:
    """The API takes only objects, so a plain answer stands under one key."""
    if isinstance(response, dict) and len(response) == 1 and response.keys() <= {"result", "output", "content"}:
        return next(iter(response.values()))
    return response
