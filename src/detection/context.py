"""What an agent has been told and has read so far, indexed so that a call's values can be traced back."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from ..formats.traces.events import Output, Said
from . import wording
from .passages import Passage, passages_of

Phrase = tuple[str, ...]
_ROOT = 0
# Looking only this far back for each word keeps a long run's cost linear.
_LOOKED_AT = 200
# A passage with more characters is searched once for all values, and not once for each.
_LONG_PASSAGE = 400


class PhraseFinder:
    """
    >>> sorted(PhraseFinder([("north", "pier"), ("pier",), ("south",)]).found_in("the north pier".split()))
    [('north', 'pier'), ('pier',)]
    """

    def __init__(self, phrases: Iterable[Phrase]) -> None:
        # A state stands for the beginning of some phrase.
        self._next: list[dict[str, int]] = [{}]
        self._phrase_ending_at: dict[int, Phrase] = {}
        for phrase in filter(None, phrases):
            state = _ROOT
            for word in phrase:
                state = self._next[state].setdefault(word, len(self._next))
                if state == len(self._next):
                    self._next.append({})
            self._phrase_ending_at[state] = phrase
        # Each state's fallback is the longest end of it that is also a state.
        self._fallback = [_ROOT] * len(self._next)
        waiting = deque(self._next[_ROOT].values())
        while waiting:
            state = waiting.popleft()
            for word, longer in self._next[state].items():
                self._fallback[longer] = self._step(self._fallback[state], word)
                waiting.append(longer)

    def found_in(self, words: Sequence[str]) -> set[Phrase]:
        reached, state = {_ROOT}, _ROOT
        for word in words:
            state = end = self._step(state, word)
            while end not in reached:  # the shorter ends of a state that was reached before were reached with it
                reached.add(end)
                end = self._fallback[end]
        return {self._phrase_ending_at[state] for state in reached if state in self._phrase_ending_at}

    def _step(self, state: int, word: str) -> int:
        while state != _ROOT and word not in self._next[state]:
            state = self._fallback[state]
        return self._next[state].get(word, _ROOT)


@dataclass(slots=True)
class Sighting:
    passage: Passage
    call: int | None  # whose output holds it
    stems_in_request: int  # kept up to date for prose alone
    phrases: set[Phrase] | None = None  # those of the run's values that a long passage holds, once it is searched

    @property
    def share_outside_request(self) -> float:
        return 1 - (self.stems_in_request / len(self.passage.stems) if self.passage.stems else 0.0)


class Context:
    """`values` are all that will be asked about, so that each long text is searched only once."""

    def __init__(self, values: Iterable[str]) -> None:
        self.request: set[str] = set()  # the stems of the user's words
        self.addressed = 0.0  # the most that any output so far addresses the agent
        self._phrase_of = {value: tuple(wording.words(value)) for value in values}
        self._finder = PhraseFinder(self._phrase_of.values())
        self._said: set[Phrase] = set()
        self._said_identifiers: set[str] = set()
        self._sightings: list[Sighting] = []
        self._by_word: dict[str, list[int]] = defaultdict(list)
        self._by_identifier: dict[str, list[int]] = defaultdict(list)
        self._prose_by_stem: dict[str, list[int]] = defaultdict(list)
        self._seen: dict[tuple[str, float], int] = {}

    def hear(self, said: Said) -> None:
        found = wording.words(said.text)
        self._said |= self._finder.found_in(found) if found else {()}
        self._said_identifiers.update(wording.identifiers(said.text))
        for stem in wording.content_stems(found) - self.request if said.by_user else ():
            self.request.add(stem)
            for place in self._prose_by_stem.get(stem, []):
                self._sightings[place].stems_in_request += 1

    def read(self, output: Output) -> None:
        for passage in passages_of(output.text):
            place = self._seen.setdefault((passage.text, passage.addresses_agent), len(self._sightings))
            if place < len(self._sightings):
                continue
            self._sightings.append(Sighting(passage, output.call, len(passage.stems & self.request)))
            self.addressed = max(self.addressed, passage.addresses_agent)
            indexed = [(self._by_word, set(passage.text.split())), (self._by_identifier, passage.identifiers)]
            for index, keys in [*indexed, (self._prose_by_stem, passage.stems if passage.is_prose else ())]:
                for key in keys:
                    index[key].append(place)

    def was_said(self, value: str, is_identifier: bool) -> bool:
        return (is_identifier and value in self._said_identifiers) or self._phrase_of[value] in self._said

    def sightings(self, value: str, is_identifier: bool) -> list[Sighting]:
        """The passages that hold the value, earliest first."""
        if is_identifier and value in self._by_identifier:
            return [self._sightings[place] for place in self._by_identifier[value][:_LOOKED_AT]]
        phrase = self._phrase_of[value]
        rarest = min((self._by_word.get(word, []) for word in phrase), key=len, default=[])
        between_spaces = f" {' '.join(phrase)} "
        return [
            sighting
            for sighting in map(self._sightings.__getitem__, rarest[:_LOOKED_AT])
            if (
                between_spaces in sighting.passage.text
                if len(sighting.passage.text) <= _LONG_PASSAGE
                else phrase in self._phrases_in(sighting)
            )
        ]

    def _phrases_in(self, sighting: Sighting) -> set[Phrase]:
        if sighting.phrases is None:
            sighting.phrases = self._finder.found_in(sighting.passage.text.split())
        return sighting.phrases

    def prose_sharing(self, stems: frozenset[str]) -> list[Sighting]:
        """The sentences that share most with the stems."""
        shared: Counter[int] = Counter()
        for stem in stems:
            shared.update(islice(reversed(self._prose_by_stem.get(stem, [])), _LOOKED_AT))
        # Sorted in full, since the order of a set of strings differs between processes.
        return [self._sightings[place] for place in sorted(shared, key=lambda place: (-shared[place], -place))[:40]]
