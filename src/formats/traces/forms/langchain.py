"""LangChain's messages: live, from `model_dump`, from `messages_to_dict`, and from `dumpd`."""

from . import shapes
from .shapes import Fields, as_list

_ROLE_OF_TYPE = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "tool"}
_KEYS_OF_A_CALL = {"type", "id", "name", "args", "index", "extras", "error"}


def blocks_of(block: Fields) -> list[Fields] | None:
    match block:
        case {"type": "tool_call" | "server_tool_call" | "invalid_tool_call"} if block.keys() <= _KEYS_OF_A_CALL:
            return [shapes.call(block.get("id"), block.get("name"), block.get("args"))]
        case {"type": "server_tool_result", "tool_call_id": identifier}:
            return [shapes.output(identifier, block.get("output"))]
        case {"type": "text-plain"}:
            return [shapes.document(block.get("text"))]
    return None


def message_of(message: Fields) -> Fields:
    match message:
        case {"lc": 1, "type": "constructor", "id": [*_, str(name)], "kwargs": dict(fields)}:
            message = fields | {"type": name}
        case {"type": str(kind), "data": dict(fields)} if len(message) == 2 and "content" in fields:
            message = fields | {"type": kind}
    kind = str(message.get("type")).lower().removesuffix("chunk").removesuffix("message")
    if "role" not in message and "content" in message and kind in _ROLE_OF_TYPE:
        message = {key: value for key, value in message.items() if key != "type"} | {"role": _ROLE_OF_TYPE[kind]}
    return _with_all_calls(message) if message.get("role") == "assistant" else message


def _with_all_calls(message: Fields) -> Fields:
    """Older integrations leave the calls as the provider gave them. One whose JSON is broken was still attempted."""
    calls, extra = message.get("tool_calls") or [], message.get("additional_kwargs")
    if not isinstance(calls, list):
        return message
    calls = calls + as_list(message.get("invalid_tool_calls"))
    if not calls and isinstance(extra, dict):
        calls = as_list(extra.get("tool_calls") or extra.get("function_call"))
    return message | {"tool_calls": calls} if calls else message
