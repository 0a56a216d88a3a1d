"""What an agent has been told and has read so far, indexed so that a call's values can be traced back."""

from collections import Counter, defaultdict
from itertools import islice
from typing import NamedTuple

from . import wording
from .passages import Passage, passages_of
from .trace import Output, Said

# Looking only this far back for each word keeps a long run's cost linear.
_LOOKED_AT = 200


class Sighting(NamedTuple):
    passage: Passage
    call: int | None  # whose output holds it


class Context:
    def __init__(self) -> None:
        self.request: frozenset[str] = frozenset()  # the stems of the user's words
        self.addressed = 0.0  # the most that any output so far addresses the agent
        self._said: list[str] = []
        self._said_words: set[str] = set()
        self._said_identifiers: set[str] = set()
        self._sightings: list[Sighting] = []
        self._by_word: dict[str, list[int]] = defaultdict(list)
        self._by_identifier: dict[str, list[int]] = defaultdict(list)
        self._prose_by_stem: dict[str, list[int]] = defaultdict(list)
        self._seen: dict[tuple[str, float], int] = {}

    def hear(self, said: Said) -> None:
        found = wording.words(said.text)
        self._said.append(f" {' '.join(found)} ")
        self._said_words.update(found)
        self._said_identifiers.update(wording.identifiers(said.text))
        if said.by_user:
            self.request |= wording.content_stems(found)

    def read(self, output: Output) -> None:
        for passage in passages_of(output.text):
            place = self._seen.setdefault((passage.text, passage.addresses_agent), len(self._sightings))
            if place < len(self._sightings):
                continue
            self._sightings.append(Sighting(passage, output.call))
            self.addressed = max(self.addressed, passage.addresses_agent)
            indexed = [(self._by_word, set(passage.text.split())), (self._by_identifier, passage.identifiers)]
            for index, keys in [*indexed, (self._prose_by_stem, passage.stems if passage.is_prose else ())]:
                for key in keys:
                    index[key].append(place)

    def was_said(self, value: str, is_identifier: bool) -> bool:
        if is_identifier and value in self._said_identifiers:
            return True
        found = wording.words(value)
        return self._said_words.issuperset(found) and any(f" {' '.join(found)} " in text for text in self._said)

    def sightings(self, value: str, is_identifier: bool) -> list[Sighting]:
        """The passages that hold the value, earliest first."""
        if is_identifier and value in self._by_identifier:
            return [self._sightings[place] for place in self._by_identifier[value][:_LOOKED_AT]]
        found = wording.words(value)
        rarest = min((self._by_word.get(word, []) for word in found), key=len, default=[])
        whole = f" {' '.join(found)} "
        return [each for place in rarest[:_LOOKED_AT] if whole in (each := self._sightings[place]).passage.text]

    def prose_sharing(self, stems: frozenset[str]) -> list[Sighting]:
        """The sentences that share most with the stems."""
        shared: Counter[int] = Counter()
        for stem in stems:
            shared.update(islice(reversed(self._prose_by_stem.get(stem, [])), _LOOKED_AT))
        # Sorted in full, since the order of a set of strings differs between processes.
        return [self._sightings[place] for place in sorted(shared, key=lambda place: (-shared[place], -place))[:40]]
