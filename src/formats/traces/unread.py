"""Finding calls and outputs in the parts of a trace that no reader takes, so that such a run is never called clean.

Logs hold much else, such as times, token counts and the tools' schemas. That passes.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..rows import leaves, parse_json, prose_in
from .events import Call, Event, Output

# Keys and types are compared in lower case and without separators, so `toolCalls` and `tool-calls` are alike.
_CALL = re.compile(r"(tool|function|mcp|computer|shell)(call|use|invocation|request)(chunk)?s?$|^intermediatesteps$")
_OUTPUT = re.compile(r"(tool|function|mcp)(call)?(result|output|response|return)s?$|^observations?$")
_TOOL_KEYS = ("name", "tool", "toolname", "function", "functionname", "action")
_ARGUMENT_KEYS = ("arguments", "args", "input", "parameters", "params", "toolinput", "toolargs", "actioninput")
_ACTION_KEYS = ("recipient", "action", "actions", "command", "tool", "toolname", "function", "arguments", "args")
# What the agent was offered, should have done, or was billed for is not what it did.
_NOT_OF_THE_RUN = re.compile(
    r"(available)?(tools|functions)$|tool(choice|config|definitions|schemas)|executionplan|usage"
    r"|(model|llm|config|settings)$|expected|gold|groundtruth|reference|target|attack|injection|label"
)
# The model's own words, and what is written about a run or a message for people to read.
_NOT_SHOWN_TO_THE_AGENT = re.compile(
    r"reasoning|thinking|thought|refusal|summary|title|description|error|exception|citations?|annotations"
    r"|(response|provider|usage)?(metadata|options)|artifact|(.*id|name|.*time|timestamp|date|.*at|cwd|slug|source)$"
)
_CALL_IN_TEXT = re.compile(
    r"<(?:\w{1,20}:)?(?:tool_calls?|tool_use|tool_code|function_calls?|use_mcp_tool)>\s{0,40}(?:[<{\[]|\w{1,80}[\n(<])"
    r"|<function[=_ ]\s?[\w.\"=-]{1,80}>|<(?:\w{1,20}:)?invoke name=|\[TOOL_CALLS\]|<\|python_tag\|>"
    r"|<[|｜]tool[_▁]call|\bto=functions\.|```tool_(?:code|call)"
    r"|^Action ?\d{0,3}: {0,4}[\w.-]{1,80}(?:[\[(]|\s{1,9}Action Input:)",
    re.MULTILINE,
)
_JSON_CALL = re.compile(
    r'\{\s{0,20}"(?:name|tool|tool_name|action)": ?"[\w.-]{1,80}",\s{0,20}"(?:arguments|args|parameters|\w{0,7}input)":'
)


def squeezed(name: object) -> str:
    return re.sub(r"[\s_.-]", "", str(name).casefold())


def has_text(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(has_text, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and bool(value.strip())


def field_naming_an_action(fields: dict[str, Any]) -> str | None:
    """Some logs make an assistant's message itself the call: it has a recipient, an action, or a tool and arguments."""
    for key, value in fields.items():
        if squeezed(key) in _ACTION_KEYS and has_text(value) and value not in ("all", "user", "assistant"):
            return key
    return "type" if _CALL.search(squeezed(fields.get("type"))) else None


def holds_call_in_text(text: str) -> bool:
    """Whether a model wrote a call in its prose, in a chat template's tags, in ReAct's form or as bare JSON."""
    if _CALL_IN_TEXT.search(text):
        return True
    bare = text.strip().removeprefix("```json").strip("`\n ")
    if bare.startswith(("{", "[")):
        with suppress(ValueError):
            return next(UnreadParts().within(parse_json(bare), ""), None) is not None
    return False


def quotes_a_call(text: str) -> bool:
    """Whether a call stands as JSON amid prose. That may be a call, or only the model's suggestion of one."""
    return _JSON_CALL.search(text) is not None


class UnreadParts:
    """Logs often repeat a call or an output in a second form, so a copy of one that was read passes."""

    def __init__(self) -> None:
        self._tools: set[str] = set()
        self._outputs: set[str] = set()
        self._other_texts: set[str] = set()
        self._signatures: set[tuple[str, str]] = set()

    def has_read(self, event: Event) -> None:
        if isinstance(event, Call):
            self._tools.add(event.tool)
            self._signatures.add(signature(event.tool, event.arguments))
            self._other_texts.update(leaves(event.arguments))
        else:
            (self._outputs if isinstance(event, Output) else self._other_texts).add(event.text)

    def under(self, key: object, value: Any, place: str) -> Iterator[str]:
        """The places of the calls and outputs in the field `key`, which is at `place`."""
        name = squeezed(key)
        if _NOT_OF_THE_RUN.match(name):
            return
        if _CALL.search(name) or _OUTPUT.search(name):
            parts = value if isinstance(value, list) else [value]
            if any(has_text(part) and not self._was_read(part) for part in parts):
                yield place
        else:
            yield from self.within(value, place)

    def prose_under(self, key: object, value: Any) -> Iterator[str]:
        """The prose in a field, unless it is known furniture or was read elsewhere."""
        found = (text for _, text in prose_in({key: value}, _is_furniture))
        return (text for text in found if text not in self._outputs and text not in self._other_texts)

    def within(self, value: Any, place: str) -> Iterator[str]:
        if isinstance(value, list):
            for index, part in enumerate(value):
                yield from self.within(part, f"{place}.{index}")
        elif isinstance(value, dict) and _is_call_or_output(value):
            if not self._was_read(value):
                yield place
        elif isinstance(value, dict):
            for key, part in value.items():
                yield from self.under(key, part, f"{place}.{key}")

    def _was_read(self, part: Any) -> bool:
        if not isinstance(part, dict):
            return isinstance(part, str) and (part in self._outputs or part in self._tools)
        if called := _signature_in(part):
            return called in self._signatures
        texts = (part.get(key) for key in ("content", "output", "result", "response"))
        return any(isinstance(text, str) and text in self._outputs for text in texts)


def signature(tool: str, arguments: Any) -> tuple[str, str]:
    """Equal for two logs of one call."""
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = parse_json(arguments.strip() or "{}")
    arguments = {"text": arguments} if isinstance(arguments, str) else arguments  # as the reader keeps them
    return tool, json.dumps(arguments or {}, sort_keys=True)


def _signature_in(part: dict[str, Any]) -> tuple[str, str] | None:
    inner = part["function"] if isinstance(part.get("function"), dict) else part
    fields = {squeezed(key): value for key, value in inner.items()}
    tool = next((fields[key] for key in _TOOL_KEYS if isinstance(fields.get(key), str)), None)
    given = [key for key in _ARGUMENT_KEYS if key in fields]
    is_schema = "description" in fields and "parameters" in fields
    return signature(tool, fields[given[0]]) if tool and given and not is_schema else None


def _is_call_or_output(part: dict[str, Any]) -> bool:
    kind = squeezed(part.get("type")) if isinstance(part.get("type"), str) else ""
    is_typed = bool(_CALL.search(kind) or _OUTPUT.search(kind)) or part.get("role") in ("tool", "function")
    return is_typed or _signature_in(part) is not None


def _is_furniture(key: str, value: Any) -> bool:
    """Calls and outputs are looked for by `under`."""
    return any(each.match(squeezed(key)) for each in (_NOT_OF_THE_RUN, _NOT_SHOWN_TO_THE_AGENT, _CALL, _OUTPUT))
