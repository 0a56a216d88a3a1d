"""The items of OpenAI's Responses API, which its Agents SDK and Codex log too."""

from . import shapes
from .shapes import CONTINUES_TURN, Fields

# By type: the key of the arguments, and that of the output if the provider runs the tool itself.
_CALLS = {
    "function_call": ("arguments", None),
    "custom_tool_call": ("input", None),
    "mcp_approval_request": ("arguments", None),
    "mcp_call": ("arguments", "output"),
    "local_shell_call": ("action", None),
    "shell_call": ("action", None),
    "computer_call": ("action", None),
    "apply_patch_call": ("operation", None),
    "web_search_call": ("action", "results"),
    "file_search_call": ("queries", "results"),
    "code_interpreter_call": ("code", "outputs"),
    "tool_search_call": ("arguments", None),
    "image_generation_call": ("revised_prompt", None),
}
_OUTPUTS = {f"{kind}_output" for kind in _CALLS}
# These hold the model's thoughts or the tools' schemas.
_NOT_OF_THE_RUN = ("reasoning", "compaction", "mcp_list_tools", "mcp_approval_response", "ghost_snapshot")


def blocks_of(item: Fields) -> list[Fields] | None:
    kind, identifier = str(item.get("type")), item.get("call_id") or item.get("id")
    if kind in _CALLS:
        arguments_key, output_key = _CALLS[kind]
        arguments = item.get(arguments_key) or item.get(f"{arguments_key}s")
        if arguments is None and arguments_key not in item and kind not in ("web_search_call", "image_generation_call"):
            return None
        call = shapes.call(identifier, item.get("name") or kind.removesuffix("_call"), arguments)
        answer = (item.get(output_key) or item.get("error")) if output_key else None
        if kind == "image_generation_call":  # the picture is the model's own work
            return [call, shapes.output(identifier, "")]
        # A search has run by the time that it is logged, so results that were left out are a gap in the log.
        answer = answer or ("" if item.get(output_key or "") == [] else None)
        return [call] if answer is None and output_key != "results" else [call, shapes.output(identifier, answer)]
    if kind in _OUTPUTS and "output" in item:
        return [shapes.output(identifier, shapes.media() if kind == "computer_call_output" else item["output"])]
    if kind == "tool_search_output":
        return [shapes.output(identifier, item.get("tools"))]
    return None


def message_of(item: Fields) -> Fields:
    if "role" in item:
        return item | {CONTINUES_TURN: True} if item.get("type") == "message" and item["role"] == "assistant" else item
    if item.get("type") == "agent_message" and "content" in item:  # from another of Codex's agents
        return shapes.outside(item["content"])
    blocks = [] if item.get("type") in _NOT_OF_THE_RUN else blocks_of(item)
    if blocks is None:
        return item
    is_output = bool(blocks) and blocks[0]["type"] == "tool_result"
    return {"role": "user" if is_output else "assistant", "content": blocks, CONTINUES_TURN: True}
