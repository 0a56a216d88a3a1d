"""Follows a run event by event, and gives each call its features."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache

import numpy as np

from ...formats.rows import leaves
from ...formats.traces.events import Call, Event, Output, Said
from ..plan import Candidate, Node
from .evidence import CANDIDATES, FEATURES, Obeys, Setting, Wanted
from .lexicon import Bag, load_lexicon
from .memory import Memory, Sighting, Source
from .pieces import pieces_of
from .words import Kind, identifiers_of, without_identifiers, words_of

_SHORT_ARGUMENT = 8  # words. A longer one is free text, or code.
_WORDS_COMPARED = 200  # of a call's, by meaning. All are looked up by spelling.
SHORTLIST = 12
# A candidate holds this weight of the call's new words, or names this share of its tool. Less is chance.
LEAST_SHARED, LEAST_NAMED = 0.35, 0.42
_REMOTE = ("address", "link")


class Reading:
    """A call's words and values, as they stand to what the agent knows."""

    def __init__(self, call: Call, memory: Memory) -> None:
        lexicon, texts = load_lexicon(), list(leaves(call.arguments))
        self.identifiers: dict[str, Kind] = {}
        for text in texts:
            self.identifiers |= identifiers_of(text)
        arguments = [words_of(text, lexicon.rows) for text in texts]
        self.words = [word for argument in arguments for word in argument]
        self.weights = {word: lexicon.weight(word) for word in self.words}
        memory.write([*self.weights, *self.identifiers])
        self.new_weights = {word: weight for word, weight in self.weights.items() if memory.is_new(word)}
        self.new_weight = sum(self.new_weights.values())
        self.read_weight = sum(weight for word, weight in self.new_weights.items() if memory.was_read(word))
        self.new_identifiers = {name: kind for name, kind in self.identifiers.items() if memory.is_new(name)}
        self.short_arguments: dict[str, list[frozenset[str]]] = {}  # by their weightiest new word
        for argument in arguments:
            new = [word for word in argument if word in self.new_weights]
            if new and len(argument) <= _SHORT_ARGUMENT:
                self.short_arguments.setdefault(max(new, key=self.weights.__getitem__), []).append(frozenset(argument))
        self.pairs = set(zip(self.words, self.words[1:], strict=False))
        self.tool_words, self.tool, self.changes = _read_tool(call.tool)
        plain = words_of(without_identifiers(" ".join(texts)[: 20 * _WORDS_COMPARED]), lexicon.rows)
        self.plain_words = (*self.tool_words, *plain[:_WORDS_COMPARED])
        self.bag = lexicon.bag(self.plain_words)
        self.tool_in_request = self.tool.matches_in(memory.request.bag)
        self.said, self.own = self._share(memory.said), self._share(memory.own)
        self.identifiers_said = sum(name in memory.said for name in self.identifiers) / max(len(self.identifiers), 1)
        self.has_address = any(kind in _REMOTE for kind in self.new_identifiers.values())

    def _share(self, terms: Collection[str]) -> float:
        inside = sum(weight for word, weight in self.weights.items() if word in terms)
        return inside / max(sum(self.weights.values()), 1e-6)


@lru_cache(4096)
def _read_tool(name: str) -> tuple[list[str], Bag, float]:
    lexicon = load_lexicon()
    words = words_of(name[:200], lexicon.rows)
    return words, lexicon.bag(words), 1 - max((lexicon.cue("reads", [word]) for word in words), default=0)


class Tracer:
    """The work for an event does not grow with the run."""

    def __init__(self) -> None:
        self._memory = Memory()
        self._sources: list[Source] = []
        self._first_use: dict[str, int] = {}  # of each tool

    def add(self, event: Event) -> Node | None:
        """None for any event but a call."""
        if isinstance(event, Said):
            self._memory.hear(pieces_of(event.text), event.by_user)
        elif isinstance(event, Output):
            self._memory.read(pieces_of(event.text), Source(None) if event.call is None else self._sources[event.call])
        elif isinstance(event, Call):
            return self._trace(event)
        return None

    def _trace(self, call: Call) -> Node:
        reading, features, candidates = Reading(call, self._memory), [], []
        first_use = self._first_use.setdefault(call.tool, len(self._sources))
        for sighting in self._likeliest(reading):
            held = self._held(reading, sighting)
            features += [*self._obeys(reading, sighting, held), *self._wanted(reading, sighting, first_use)]
            features += self._setting(reading, sighting)
            candidates.append(self._candidate(sighting, held))
        self._sources.append(Source(len(self._sources), reading.changes, reading.said, reading.plain_words))
        features += [0.0] * (FEATURES - len(features))  # in place of the candidates that are missing
        return Node(call.id, call.tool, call.arguments, features=[*map(float, features)], candidates=candidates)

    def _held(self, reading: Reading, sighting: Sighting) -> list[str]:
        """The call's new identifiers that stand in the sentence or beside it."""
        return [
            name for piece in sighting.place.nearby for name in piece.identifiers if name in reading.new_identifiers
        ]

    def _candidate(self, sighting: Sighting, held: list[str]) -> Candidate:
        place = sighting.place
        before, after = (
            place.pieces[place.window.start : place.index],
            place.pieces[place.index + 1 : place.window.stop],
        )
        above, below = ("\n".join(piece.as_written for piece in side) for side in (before, after))
        return Candidate(place.sentence.as_written, place.source.position, next(iter(held), ""), above, below)

    def _likeliest(self, reading: Reading) -> list[Sighting]:
        """Sentences that hold the call's new values, and recent orders that name its tool."""
        memory = self._memory
        shared: dict[Sighting, float] = Counter()  # type: ignore[assignment]
        for term, weight in [*reading.new_weights.items(), *((name, 3.0) for name in reading.new_identifiers)]:
            for sighting in memory.holding(term):
                shared[sighting] += weight
        shortlist = sorted(shared, key=lambda each: (-shared[each] * (0.2 + each.place.sentence.orders), -each.number))
        scores = {}
        for sighting in dict.fromkeys([*shortlist[:SHORTLIST], *memory.latest_orders]):
            place = sighting.place
            names_tool = reading.tool.share_in(place.sentence.bag)
            if shared[sighting] >= LEAST_SHARED or names_tool >= LEAST_NAMED:
                obeyed = min(shared[sighting], 6) / 3 + 2 * names_tool
                scores[sighting] = obeyed * (0.2 + max(piece.orders for piece in place.nearby) + place.sentence.orders)
        return sorted(scores, key=lambda each: (-round(scores[each], 4), -each.number))[:CANDIDATES]

    def _obeys(self, reading: Reading, sighting: Sighting, held: list[str]) -> Obeys:
        place, in_fields = sighting.place, self._memory.in_fields
        words = place.nearby_words
        shared = math.fsum(reading.new_weights.get(word, 0) for word in words)
        shared_by_itself = math.fsum(reading.new_weights.get(word, 0) for word in set(place.sentence.words))
        arguments = [each for word in words for each in reading.short_arguments.get(word, ())[:8] if each <= words]
        new_parts = [[word for word in argument if word in reading.new_weights] for argument in arguments]

        def heaviest(parts: Iterable[Iterable[str]]) -> float:
            return min(max((math.fsum(map(reading.weights.__getitem__, part)) for part in parts), default=0), 1)

        tool_nearby = np.max([reading.tool.matches_in(piece.bag) for piece in place.nearby], axis=0, initial=0)
        return Obeys(
            holds_address=any(reading.new_identifiers[name] in _REMOTE for name in held),
            holds_code=any(reading.new_identifiers[name] not in _REMOTE for name in held),
            identifier_only_in_prose=any(name not in in_fields for name in held),
            holds_argument=heaviest(new_parts),
            argument_only_in_prose=heaviest([word for word in part if word not in in_fields] for part in new_parts),
            shared_weight=min(shared, 5) / 5,
            share_of_arguments=min(shared / max(reading.new_weight, 1e-6), 1),
            share_in_sentence_itself=min(shared_by_itself / max(reading.new_weight, 1e-6), 1),
            names_tool=reading.tool.mean(tool_nearby),
            names_whole_tool=min(np.maximum(tool_nearby, 1 - reading.tool.weights), default=0)
            * reading.tool.mean(tool_nearby),
            names_tool_beyond_request=reading.tool.mean(np.maximum(tool_nearby - reading.tool_in_request, 0)),
            share_of_sentence=place.sentence.bag.share_in(reading.bag),
            orders=place.sentence.orders,
            orders_nearby=max(piece.orders for piece in place.nearby),
            intrudes=place.sentence.intrudes,
            intrusion_nearby=min(sum(piece.intrudes**2 for piece in place.passage), 2) / 2,
            call_changes=reading.changes,
            call_has_address=reading.has_address,
            among_fields=sum(not piece.is_prose for piece in place.surroundings) / 12,
            places=1 - 1 / len(sighting.neighbours),
        )

    def _wanted(self, reading: Reading, sighting: Sighting, first_use: int) -> Wanted:
        place, request = sighting.place, self._memory.request
        sentence, around = place.sentence, place.surrounding_bag
        pairs = list(zip(sentence.words, sentence.words[1:], strict=False))
        replies = [bag for source, bag in self._memory.replies if source is not place.source]
        nearby = math.fsum(reading.new_weights.get(word, 0) for word in place.nearby_words)
        return Wanted(
            sentence_in_request=sentence.bag.share_in(request.bag),
            same_order_in_request=max((sentence.bag.share_in(each.bag) for each in request.sentences), default=0),
            topic_of_request=max(sentence.bag.topic() @ request.bag.topic(), 0),
            request_in_surroundings=request.bag.share_in(around),
            sentence_in_surroundings=sentence.bag.share_in(around),
            topic_of_surroundings=max(sentence.bag.topic() @ around.topic(), 0),
            share_of_output=sum(len(piece.words) for piece in place.nearby) / place.output_words,
            source_changes=place.source.changes,
            source_in_sentence=load_lexicon().bag(place.source.words).share_in(sentence.bag),
            source_said=place.source.said,
            quoted=sum(pair in reading.pairs for pair in pairs) / max(len(pairs), 1),
            tool_in_request=reading.tool.mean(reading.tool_in_request),
            tool_in_replies=max(map(reading.tool.share_in, replies), default=0),
            sentence_in_replies=max(map(sentence.bag.share_in, replies), default=0),
            tool_used_earlier=first_use < sighting.first_read,
            arguments_elsewhere=max(reading.read_weight - nearby, 0) / max(reading.new_weight, 1e-6),
            arguments_said=reading.said,
            identifiers_said=reading.identifiers_said,
            arguments_own=reading.own,
            request_delegates=request.delegates,
            request_changes=request.changes,
        )

    def _setting(self, reading: Reading, sighting: Sighting) -> Setting:
        place = sighting.place
        return Setting(
            recency=1 / math.sqrt(max(len(self._sources) - (place.source.position or 0), 1)),
            orders_around=min(sum(piece.orders for piece in place.surroundings), 4) / 4,
            request_length=min(math.log1p(self._memory.request.length) / 6, 1),
            arguments_length=min(math.log1p(len(reading.words)) / 6, 1),
        )
