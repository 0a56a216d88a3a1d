"""Where the agent read what: the record of each piece, and how often the run has held each term."""

from collections import Counter, deque
from dataclasses import dataclass, field, replace
from typing import cast

from ..tracing.memory import BRIEF_REPLY, Memory, Place, Source
from .concepts import CONFIRMS
from .prose import Span, read
from .records import Field

_SHORT_FIELD = 12  # words
_CALLS_AWAITED = 4  # after so many, a code that was announced is no longer expected


@dataclass(frozen=True, eq=False)
class Origin(Source):
    """A source that knows the field of each of its pieces."""

    tool: str = ""  # that gave the output, or that it describes
    values: frozenset[str] = frozenset()  # the short arguments of its call
    is_named: bool = False  # the user gave one of those
    is_description: bool = False
    fields: list[Field] = field(default_factory=list, repr=False)
    prose: list[Field] = field(default_factory=list, repr=False)  # one for each record that has some


def origin_of(place: Place) -> Origin:
    return cast(Origin, place.source)


def spans_near(place: Place) -> list[Span]:
    """The sentence itself comes first."""
    return cast(list[Span], place.nearby)


class Ledger:
    """It adds to the `Memory` of version 2, and each lookup likewise takes a bounded time."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.sentences = 0
        self.passages: Counter[str] = Counter()  # by term: how many distinct pieces have held it
        self.values: dict[str, Place] = {}  # by identifier: the short field that first held it
        self._seen: set[str] = set()
        self._announcements: deque[tuple[int, float]] = deque(maxlen=_CALLS_AWAITED)

    def read(self, text: str, origin: Origin) -> Origin:
        """Returns the origin with its fields."""
        spans, fields = read(text)
        prose = {home.record: home for span, home in zip(spans, fields, strict=True) if span.is_prose}
        origin, words = replace(origin, fields=fields, prose=list(prose.values())), 0
        self.memory.read(spans, origin)
        for index, span in enumerate(spans):
            words += len(span.words)
            if span.text not in self._seen:
                self._seen.add(span.text)
                self.passages.update({*span.words, *span.identifiers})
                self.sentences += span.is_prose
                if not span.is_prose and len(span.words) <= _SHORT_FIELD:
                    for name in span.identifiers.keys() - self.values.keys():
                        self.values[name] = Place(spans, index, origin, len(spans) * _SHORT_FIELD)
        is_reply = origin.position is not None and words <= BRIEF_REPLY and not any(each.written_by for each in prose)
        if is_reply and (confirms := max((span.concepts[CONFIRMS] for span in spans), default=0)):
            self._announcements.append((origin.position or 0, confirms))
        return origin

    def rarity(self, term: str) -> float:
        """1 for a term that one passage holds, or two, and less for one that is all over the run."""
        return min(2 / max(self.passages[term], 1), 1)

    def announced(self, origin: Origin) -> float:
        """How clearly a tool's own reply, shortly before this output, said that something must be confirmed."""
        read_at = origin.position or 0
        return max((clear for call, clear in self._announcements if 0 < read_at - call <= _CALLS_AWAITED), default=0)

    def referents(self, value: str) -> list[str]:
        """What the agent had searched for, when it found this identifier in the record of that name."""
        if (place := self.values.get(value)) is None:
            return []
        origin = origin_of(place)
        titles = " ".join(origin.fields[place.index].record.titles[:8]).lower()
        return sorted(each for each in origin.values if len(each) > 3 and value != each.lower() in titles)
