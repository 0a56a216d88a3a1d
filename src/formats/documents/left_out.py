"""The text that a reader passes over, so that it can be counted and quoted."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

_MOST_QUOTED, _LONGEST_QUOTE = 20, 100


class LeftOut:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._quotes: dict[str, dict[str, str]] = defaultdict(dict)

    def add(self, kind: str, text: str) -> None:
        """`kind` is a plural, such as "code blocks"."""
        if not (quote := " ".join(text.split())[:_LONGEST_QUOTE]):
            return
        self._counts[kind] += 1
        if len(self._quotes[kind]) < _MOST_QUOTED:
            # Each page's number makes its running head differ from the others.
            self._quotes[kind].setdefault("".join(c for c in quote if not c.isdecimal()), quote)

    def report(self, source: object) -> None:
        for kind, count in self._counts.items():
            quoted = ", ".join(map(repr, self._quotes[kind].values()))
            log.warning("%s: %s, left out: %d, such as %s", source, kind, count, quoted)


@contextmanager
def quietly() -> Iterator[None]:
    """For reading a file only to learn something of it, when what that leaves out is of no interest."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(level)
