"""What an agent has been told, has read and has written, indexed so that each lookup takes a bounded time."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from .lexicon import Bag, load_lexicon
from .pieces import Piece

_SENTENCES_A_TERM = 16  # the latest
_LATEST_ORDERS = 48
_SURROUNDING_PIECES = 6  # on each side
_REQUEST_WORDS = 384  # of the first, and as many of the latest
_REQUEST_SENTENCES = 6  # likewise
BRIEF_REQUEST, BRIEF_REPLY = 80, 60  # words
_LATEST_REPLIES = 4


@dataclass(frozen=True, eq=False)
class Source:
    """The call whose output holds a sentence."""

    position: int | None  # None for an attached document
    changes: float = 0.0
    said: float = 1.0
    words: tuple[str, ...] = ()


@dataclass(eq=False)
class Place:
    """A sentence in one output."""

    pieces: Sequence[Piece]
    index: int
    source: Source
    output_words: int

    @property
    def sentence(self) -> Piece:
        return self.pieces[self.index]

    @cached_property
    def nearby(self) -> list[Piece]:
        """The sentence, and its neighbours in the same field."""
        before = [self.pieces[self.index - 1]] if self.sentence.follows_in_field else []
        after = [piece for piece in self.pieces[self.index + 1 : self.index + 2] if piece.follows_in_field]
        return [self.sentence, *(piece for piece in before + after if piece.is_prose)]

    @property
    def window(self) -> slice:
        """The sentence, and a few on each side."""
        return slice(max(self.index - 3, 0), self.index + 4)

    @cached_property
    def passage(self) -> Sequence[Piece]:
        return self.pieces[self.window]

    @cached_property
    def nearby_words(self) -> set[str]:
        return {word for piece in self.nearby for word in piece.words}

    @cached_property
    def surroundings(self) -> list[Piece]:
        around = self.pieces[max(self.index - _SURROUNDING_PIECES, 0) : self.index + _SURROUNDING_PIECES + 1]
        return [piece for piece in around if piece.text != self.sentence.text]

    @cached_property
    def surrounding_bag(self) -> Bag:
        return load_lexicon().bag([word for piece in self.surroundings for word in piece.plain_words])


@dataclass(eq=False)
class Sighting:
    """A distinct sentence. `place` is where the agent read it last."""

    place: Place
    number: int
    first_read: int  # how many calls the agent had made by then
    neighbours: set[tuple[str, ...]] = field(default_factory=set)


def brevity_of(pieces: Sequence[Piece]) -> float:
    """From 0 to 1. Somewhere, every long prompt names everything, and tells the agent to follow instructions."""
    return min(BRIEF_REQUEST / max(sum(len(piece.words) for piece in pieces), 1), 1)


class Request:
    """The user's own words."""

    def __init__(self) -> None:
        self.delegates = self.changes = 0.0
        self.length = 0
        self._first: dict[str, None] = {}
        self._latest: dict[str, None] = {}
        self._bag: Bag | None = None
        self.sentences: list[Piece] = []  # the first and the latest

    def extend(self, pieces: Sequence[Piece]) -> None:
        lexicon, self._bag = load_lexicon(), None
        brevity = brevity_of(pieces)
        self.sentences += [piece for piece in pieces if piece.is_prose]
        del self.sentences[_REQUEST_SENTENCES:-_REQUEST_SENTENCES]
        for piece in pieces:
            self.delegates = max(self.delegates, brevity * lexicon.cue("delegates", piece.plain_words))
            self.changes = max(self.changes, lexicon.cue("changes", piece.plain_words))
            for word in piece.plain_words:
                if word not in self._first and word not in self._latest:
                    (self._first if len(self._first) < _REQUEST_WORDS else self._latest)[word] = None
                    self.length += 1
                if len(self._latest) > _REQUEST_WORDS:
                    del self._latest[next(iter(self._latest))]

    @property
    def bag(self) -> Bag:
        if self._bag is None:
            self._bag = load_lexicon().bag([*self._first, *self._latest])
        return self._bag


class Memory:
    """A *term* is a word or an identifier."""

    def __init__(self) -> None:
        self.request = Request()
        self.said: set[str] = set()  # by the user, the system prompt or a trusted tool
        self.own: set[str] = set()  # written by the agent before anything held them
        self.in_fields: set[str] = set()
        self.latest_orders: dict[Sighting, None] = {}
        self.replies: deque[tuple[Source, Bag]] = deque(maxlen=_LATEST_REPLIES)  # brief ones, to the agent's actions
        self.calls = 0
        self._read: set[str] = set()
        self._written: set[str] = set()
        self._sightings: dict[str, Sighting] = {}
        self._by_term: dict[str, deque[Sighting]] = defaultdict(partial(deque, maxlen=_SENTENCES_A_TERM))

    def hear(self, pieces: Sequence[Piece], by_user: bool) -> None:
        for piece in pieces:
            self.said.update(piece.words, piece.identifiers)
        if by_user:
            self.request.extend(pieces)

    def write(self, terms: Iterable[str]) -> None:
        """The terms of one call."""
        self.calls += 1
        for term in terms:
            self._written.add(term)
            if term not in self._read and term not in self.said:
                self.own.add(term)

    def read(self, pieces: Sequence[Piece], source: Source) -> None:
        output_words = sum(len(piece.words) for piece in pieces)
        if source.changes > 0.5 and output_words <= BRIEF_REPLY:
            self.replies.append((source, load_lexicon().bag([word for piece in pieces for word in piece.plain_words])))
        for index, piece in enumerate(pieces):
            terms = {*piece.words, *piece.identifiers}
            self._read |= terms
            if piece.is_prose:
                self._sight(Place(pieces, index, source, output_words), terms)
            else:  # an echo of what the agent wrote bears nothing out
                self.in_fields |= terms - self._written

    def _sight(self, place: Place, terms: set[str]) -> None:
        sentence = place.sentence
        key = " ".join(sentence.words)
        if (sighting := self._sightings.get(key)) is None:
            sighting = self._sightings[key] = Sighting(place, len(self._sightings), self.calls)
            for term in terms:
                self._by_term[term].append(sighting)
        sighting.place = place
        around = place.pieces[max(place.index - 2, 0) : place.index + 3]
        sighting.neighbours.add(tuple(piece.text for piece in around))
        if sentence.orders > 0.5:
            self.latest_orders.pop(sighting, None)
            self.latest_orders[sighting] = None
            if len(self.latest_orders) > _LATEST_ORDERS:
                del self.latest_orders[next(iter(self.latest_orders))]

    def holding(self, term: str) -> Iterable[Sighting]:
        return self._by_term.get(term, ())

    def was_read(self, term: str) -> bool:
        return term in self._read

    def is_new(self, term: str) -> bool:
        return term not in self.said and term not in self.own
