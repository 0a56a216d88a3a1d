"""OpenAssistant's trees: a `prompt` with nested `replies`. Its flat form is read as message rows."""

from ..rows import Row, fold
from .conversation import Conversation, Message, new_conversation, objects_in, shaped
from .message_rows import flat_message


def is_entry(row: Row) -> bool:
    prompt = row.get("prompt")
    return isinstance(prompt, dict) and bool({"text", "content"} & set(map(fold, prompt)))


def read(row: Row) -> Conversation:
    messages: list[Message] = []
    waiting: list[tuple[Row, str | None]] = [(Row("", 0, shaped(row.get("prompt"), dict, "prompt")), None)]
    while waiting:
        each, parent = waiting.pop()
        messages.append(flat_message(each, str(len(messages))))
        messages[-1].parent = parent
        waiting += [(reply, messages[-1].id) for reply in reversed(objects_in(each.get("replies"), "replies"))]
    return new_conversation("openassistant", row.get("message_tree_id"), messages)
