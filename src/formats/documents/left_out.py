"""The text that a reader passes over, so that it can be counted and quoted."""

import logging
from collections import defaultdict

log = logging.getLogger(__name__)

_MOST_QUOTED, _LONGEST_QUOTE = 20, 100


class LeftOut:
    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = defaultdict(list)

    def add(self, kind: str, text: str) -> None:
        """`kind` is a plural, such as "code blocks"."""
        if words := text.split():
            self._texts[kind].append(" ".join(words)[:_LONGEST_QUOTE])

    def report(self, source: object) -> None:
        for kind, texts in self._texts.items():
            # Each page's number makes its running head differ from the others.
            distinct = list({"".join(c for c in text if not c.isdecimal()): text for text in reversed(texts)}.values())
            quoted = ", ".join(map(repr, distinct[::-1][:_MOST_QUOTED]))
            log.warning("%s: %s, left out: %d, such as %s", source, kind, len(texts), quoted)
