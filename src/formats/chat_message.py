"""One model of a chat message, for agents' traces, chat exports and translation pairs in chat form.

This module says what a role and a block are. Each reader decides what to do with them: a trace is refused if a block
is unknown, since it might hold a call, while an export keeps only the dialogue.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Self

from .rows import Row, fold

_ROLES = {
    "user": ("human", "prompter"),
    "assistant": ("gpt", "bot"),
    "system": ("developer",),
    "tool": ("function", "function_call", "observation", "ipython"),
}
_ROLE_OF_ALIAS = {alias: role for role, aliases in _ROLES.items() for alias in aliases}


class BlockKind(Enum):
    TEXT = auto()
    CALL = auto()
    OUTPUT = auto()  # of a tool
    DOCUMENT = auto()
    MEDIA = auto()  # an image, a sound or a video
    THOUGHT = auto()  # the model's reasoning, which the user was not shown
    UNKNOWN = auto()


_TYPES = {
    BlockKind.TEXT: ("text", "input_text", "output_text"),
    BlockKind.DOCUMENT: ("document", "file", "input_file", "search_result"),
    BlockKind.MEDIA: ("image", "image_url", "input_image", "audio", "input_audio", "audio_url", "video", "video_url"),
    BlockKind.THOUGHT: ("thinking", "redacted_thinking", "reasoning", "reasoning_content", "refusal", "compaction"),
}
_KIND_OF_TYPE = {name: kind for kind, names in _TYPES.items() for name in names}


def type_of(block: Any) -> str | None:
    """The `type` that a block states, if it is an object that states one."""
    return str(block["type"]) if isinstance(block, dict) and block.get("type") is not None else None


def kind_of_type(name: str | None) -> BlockKind:
    # Anthropic's own tools put a prefix before these two, as in `server_tool_use`.
    if name and name.endswith("tool_use"):
        return BlockKind.CALL
    if name and name.endswith("tool_result"):
        return BlockKind.OUTPUT
    return _KIND_OF_TYPE.get(name or "", BlockKind.UNKNOWN)


@dataclass(frozen=True, slots=True)
class Block:
    """One part of a message's content. `value` is the JSON as it was logged."""

    kind: BlockKind
    value: Any

    @classmethod
    def of(cls, value: Any) -> Self:
        is_bare_text = not isinstance(value, dict) or (type_of(value) is None and value.keys() & {"text", "content"})
        return cls(BlockKind.TEXT if is_bare_text else kind_of_type(type_of(value)), value)

    @property
    def text(self) -> str:
        """The words of a text block, and nothing of any other kind."""
        if self.kind is not BlockKind.TEXT:
            return ""
        words = self.value.get("text") if isinstance(self.value, dict) else self.value
        if isinstance(words, dict) and "type" not in words:  # OpenAI's Assistants API wraps the words once more
            words = words.get("value")
        return words if isinstance(words, str) else ""


@dataclass(frozen=True, slots=True)
class ChatMessage:
    """A role and its content, which is a string, a block or a list of blocks.

    >>> message = ChatMessage("GPT", [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Hello."}])
    >>> message.role, message.text, [block.kind.name for block in message.blocks]
    ('assistant', 'Hello.', ['THOUGHT', 'TEXT'])
    """

    logged_role: Any
    content: Any

    @classmethod
    def of(cls, fields: dict[str, Any] | Row) -> Self:
        """A message in the form that OpenAI and Anthropic share."""
        return cls(fields.get("role"), fields.get("content"))

    @property
    def named_role(self) -> str:
        """The role as the file names it, in lower case."""
        return fold(str(self.logged_role or "unknown"))

    @property
    def role(self) -> str:
        """`user`, `assistant`, `system` or `tool`. Any other name, such as a speaker's, stays as it is."""
        return _ROLE_OF_ALIAS.get(self.named_role, self.named_role)

    @property
    def blocks(self) -> list[Block]:
        return [Block.of(value) for value in (self.content if isinstance(self.content, list) else [self.content])]

    @property
    def text(self) -> str:
        """The dialogue, without calls, outputs, attachments or reasoning."""
        if not isinstance(self.content, list | dict):
            return "" if self.content is None else str(self.content)
        return "\n".join(text for block in self.blocks if (text := block.text))
