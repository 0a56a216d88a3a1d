"""Each provider's and framework's messages, translated into the forms of OpenAI's chat and of Anthropic.

Only what is known is translated. All else is left as it was logged, for the reader to refuse.
"""

from typing import Any

from ...chat_message import type_of
from . import bedrock, gemini, langchain, open_telemetry, responses, shapes, vercel
from .shapes import Fields, as_list, in_snake_case

_FORMS = (open_telemetry, langchain, responses, vercel, bedrock, gemini)


def chat_messages(logged: Any) -> list[Any]:
    """One message, or those of a model's whole response.

    >>> chat_messages({"role": "model", "parts": [{"functionCall": {"name": "ring", "args": {}}}]})
    [{'role': 'assistant', 'content': [{'type': 'tool_use', 'id': None, 'name': 'ring', 'input': {}}]}]
    """
    if not isinstance(logged, dict):
        return [logged]
    if (answers := _answers_in(logged)) is not None:
        return [message for answer in answers for message in chat_messages(answer)]
    message = _with_parts_as_content(vercel.message_of(responses.message_of(langchain.message_of(logged))))
    if not isinstance(message.get("content"), list):
        return [message]
    if message.get("role") == "tool":
        blocks = _blocks(message["content"])
        holds_outputs = bool(message["content"]) and all(type_of(block) == "tool_result" for block in blocks)
        # Any other content is the tool's own data, whatever it looks like.
        return [message | {"role": "user", "content": blocks} if holds_outputs else message]
    return [message | {"content": _blocks(message["content"])}]


def _answers_in(response: Fields) -> list[Any] | None:
    match response:
        case {"role": _}:
            return None
        case {"choices": list(choices)}:
            return [in_snake_case(choice).get("message", choice) for choice in choices]
        case {"candidates": list(candidates)}:
            return [content for each in candidates if (content := in_snake_case(each).get("content"))]
        case {"output": {"message": message}}:
            return [message]
        case {"output": list(items)} if "type" not in response:
            return items
    return None


def _with_parts_as_content(message: Fields) -> Fields:
    parts, content = message.get("parts"), message.get("content")
    if "parts" not in message or not isinstance(parts, list | None) or not isinstance(content, str | None):
        return message
    parts = as_list(parts)
    is_repeated = not content or content in (in_snake_case(part).get("text") for part in parts)
    role = message.get("role") or "user"
    others = {key: value for key, value in message.items() if key != "parts"}
    return others | {
        "role": "assistant" if role == "model" else role,
        "content": parts if is_repeated else [shapes.text(content), *parts],
    }


def _blocks(logged: list[Any]) -> list[Any]:
    blocks: list[Any] = []
    for block in (block for block in logged if type_of(block) != "fallback"):  # Anthropic's mark of another model
        translations = (form.blocks_of(block) for form in _FORMS) if isinstance(block, dict) else ()
        blocks += next((each for each in translations if each is not None), [block])
    return blocks


def chat_row(fields: Fields) -> Fields | None:
    """A request to Gemini or to the Responses API, and its answer, as a row with `messages`. None for any other row."""
    named = in_snake_case(fields)
    if "contents" in named:
        taken = ("contents", "candidates", "system_instruction")
        system = named.get("system_instruction")
        system = [
            in_snake_case(part).get("text") or "" for part in as_list(in_snake_case(system).get("parts"))
        ] or system
        asked, answered = named["contents"], [{"candidates": named["candidates"]}] if "candidates" in named else []
    elif isinstance(named.get("input"), list) or ("input" in named and isinstance(named.get("output"), list)):
        taken = ("input", "output", "instructions")
        system, asked, answered = named.get("instructions"), named["input"], as_list(named.get("output"))
    else:
        return None
    messages = [{"role": "user", "content": each} if isinstance(each, str) else each for each in as_list(asked)]
    others = {key: value for key, value in fields.items() if not in_snake_case({key: True}).keys() & set(taken)}
    return others | {"messages": messages + answered} | ({"system": system} if system else {})
