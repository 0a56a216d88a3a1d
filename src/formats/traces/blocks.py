"""The pieces of a message: calls, text and attachments. Each is read, or refused by its place."""

import json
from typing import Any

from ..chat_message import BlockKind, kind_of_type, type_of
from ..rows import parse_json
from .events import Call, NotUnderstood
from .unread import has_text

_BESIDE_TEXT = ("type", "id", "cache_control", "citations", "annotations")
_ARGUMENT_KEYS = ("arguments", "args", "input")
_BESIDE_ARGUMENTS = "id type name function custom call_id cache_control caller server_name status".split()
FORMS = "nearkin reads the forms that docs/traces.md lists"


def read_call(call: Any, place: str) -> Call:
    wrapped = [
        call[key] for key in ("function", "custom") if isinstance(call, dict) and isinstance(call.get(key), dict)
    ]
    inner = wrapped[0] if wrapped else call
    name = inner.get("name", inner.get("function")) if isinstance(inner, dict) else None
    if not isinstance(name, str) or not name.strip():
        raise NotUnderstood(place, "a call needs the name of its tool.")
    arguments: Any = next((inner[key] for key in _ARGUMENT_KEYS if inner.get(key) is not None), None)
    if arguments is None:
        if others := [key for key, value in (call | inner).items() if key not in _BESIDE_ARGUMENTS and has_text(value)]:
            raise NotUnderstood(f"{place}.{others[0]}", "this may hold the call's arguments. Name them `arguments`.")
        arguments = {}
    if isinstance(arguments, str):
        try:
            arguments = parse_json(arguments.strip() or "{}")
        except ValueError:
            arguments = {"text": arguments}  # a model wrote them, so they need not be JSON
    identifier = "" if call.get("id") is None else str(call["id"])
    return Call(identifier, name, arguments if isinstance(arguments, dict) else {"value": arguments})


def read_text(content: Any, place: str, media: list[str]) -> str:
    """The words of a string, of blocks, or of any other JSON. The places of images and sounds are added to `media`."""
    kind = kind_of_type(type_of(content))
    if isinstance(content, list):
        texts = [read_text(part, f"{place}.{index}", media) for index, part in enumerate(content) if _is_block(part)]
        if len(texts) == len(content):
            return "\n".join(texts)
    elif kind is BlockKind.TEXT:
        return _text_of_block(content, place, media)
    elif kind is BlockKind.MEDIA and _is_block(content):
        media.append(place)
        return read_text(content.get("text", content.get("content")), place, media)
    elif type_of(content) == "document" and _is_block(content):
        return read_document(content, place, media)
    return "" if content is None else content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def read_document(block: dict[str, Any], place: str, media: list[str]) -> str:
    source = block.get("source")
    if type_of(source) in ("text", "content"):
        body = source.get("data", source.get("content"))  # type: ignore[union-attr]
    else:
        body = block.get("content") if type_of(block) == "search_result" else None
    if body is None:
        raise NotUnderstood(place, "this document is not in the log as text, so it cannot be checked. Log its text.")
    parts = (block.get("title"), block.get("context"), body)
    return "\n\n".join(read_text(part, place, media) for part in parts if part)


def _is_block(part: Any) -> bool:
    """A tool's own data may have a `type` too, as in a list of files, so a block must also carry its payload."""
    stated, kind = type_of(part), kind_of_type(type_of(part))
    if kind is BlockKind.MEDIA or stated == "document":
        carries = any(isinstance(part.get(key), dict) for key in ("source", stated))
        return carries or (kind is BlockKind.MEDIA and bool({"data", "image_url", "file_id"} & part.keys()))
    return isinstance(part, str) or kind is BlockKind.TEXT


def _text_of_block(block: dict[str, Any], place: str, media: list[str]) -> str:
    if text := read_text(block.get("text") or block.get("content"), place, media):
        return text
    if others := [key for key, value in block.items() if key not in _BESIDE_TEXT and has_text(value)]:
        raise NotUnderstood(place, f"a text block holds its words under {others[0]!r}. Put them under 'text'.")
    return ""
