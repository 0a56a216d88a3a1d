"""The parts of a message in OpenTelemetry's conventions for generative AI."""

from . import shapes
from .shapes import Fields


def blocks_of(block: Fields) -> list[Fields] | None:
    match block:
        case {"type": "tool_call", "arguments": arguments}:
            return [shapes.call(block.get("id"), block.get("name"), arguments)]
        case {"type": "server_tool_call", "server_tool_call": details}:
            return [shapes.call(block.get("id"), block.get("name"), details)]
        case {"type": "tool_call_response", "response": response} | {"type": "tool_call_response", "result": response}:
            return [shapes.output(block.get("id"), response)]
        case {"type": "server_tool_call_response", "server_tool_call_response": response}:
            return [shapes.output(block.get("id"), response)]
        case {"type": "blob" | "uri" | "file", "modality": modality}:
            return [shapes.attachment(modality)]
    return None
