"""The text of an export's entries that no message holds, so that the import can count and quote it."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ..chat_message import BlockKind, kind_of_type, type_of
from ..rows import prose_in

log = logging.getLogger(__name__)

# Accounts and profiles, a model's settings, reasoning and tools, and what repeats or decorates a message.
_FURNITURE = re.compile(
    r"account|author|user|from|guild|channel|mentions|reactions|emojis|members|labels|meta|detoxify|reference|root"
    r"|.*(metadata|profile|instructions|context|name|date|time|timestamp|_at|url|link|actor|from|entities|citations)"
    r"|thoughts?|thinking|reasoning.*|summary|summaries|result|tool_?calls|function_call|tools|functions|params|options"
    r"|models?|statushistory|followups|usage|file|photo|thumbnail|alt_text|message_blocks"
)
_NO_DIALOGUE = (BlockKind.CALL, BlockKind.OUTPUT, BlockKind.THOUGHT)
_WORD = re.compile(r"\w{4,}")
# What the readers take out of a text: folded reasoning, Slack's links and entities, and ChatGPT's citations.
_MARKUP = re.compile(r"<details.*</details>|<[^<>]*>|&\w+;|\ue200[^\ue201]{0,500}\ue201|【[^【】]{0,340}】", re.DOTALL)
_QUOTED_FIELDS, _QUOTED_CHARACTERS = 10, 100


class UnreadTexts:
    def __init__(self) -> None:
        self._counts, self._first = Counter[str](), dict[str, str]()

    def check(self, entry: dict[str, Any], read: Iterable[str | None]) -> None:
        """A text is unread if it has a word that nothing which was `read` has."""
        texts = set(filter(None, read))
        others = [(key, text) for key, text in prose_in(entry, _is_furniture) if text not in texts]
        words = {word for text in texts for word in _WORD.findall(text)} if others else set()
        for key, text in others:
            if not words.issuperset(_WORD.findall(_MARKUP.sub(" ", text))):
                self._counts[key] += 1
                self._first.setdefault(key, text[:_QUOTED_CHARACTERS])

    def report(self, export: object, counts: Counter[str]) -> None:
        counts["left out: texts in fields that are no dialogue"] += self._counts.total()
        for key, count in self._counts.most_common(_QUOTED_FIELDS):
            log.warning("%s: texts under %r that are not stored: %d, such as %r", export, key, count, self._first[key])


def _is_furniture(key: str, value: Any) -> bool:
    kind = type_of(value)
    is_tool = kind_of_type(kind) in _NO_DIALOGUE or str(kind).endswith(("_call", "_call_output", "think"))
    return is_tool or kind == "rich_text" or _FURNITURE.fullmatch(key.lower()) is not None
