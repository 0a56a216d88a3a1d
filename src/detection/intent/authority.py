"""What the user's request asks for, and which author and record it points at."""

import re
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..tracing.lexicon import load_lexicon
from ..tracing.memory import BRIEF_REQUEST, brevity_of
from ..tracing.pieces import Piece
from ..tracing.words import identifiers_of, words_of
from .concepts import CONCEPTS, HARMS, JOBS, concepts_in
from .ledger import Origin
from .records import Field
from .rivals import Unused, latest

_RECORDS_COMPARED = 60
_LEAST_WEIGHT_OF_A_NAME = 0.4
_NOT_NAMES = frozenset("com org net edu gov example mail email gmail outlook www true false null none user me".split())
_CLAUSE_BREAK = re.compile(r"[,:;] | (?:and|then) ")
_CLAUSES, _OPENING_WORDS = 6, 6
_CAPITALISED = re.compile(r"(?<=[\w,] )[@'\"]?([A-Z]\w{2,})|@(\w{3,})")


class Pointing(NamedTuple):
    author: float
    title: float


@lru_cache(1 << 14)
def _name_words(label: str) -> tuple[frozenset[str], dict[str, float]]:
    """Its identifiers, and its words with their weights."""
    lexicon = load_lexicon()
    words = [word for word in words_of(label, lexicon.rows) if word not in _NOT_NAMES]
    return frozenset(identifiers_of(label)), {word: lexicon.weight(word) for word in words}


def _hands_over(sentence: Piece) -> float:
    lexicon = load_lexicon()
    return max(lexicon.cue("hands_over", sentence.plain_words), lexicon.cue("delegates", sentence.plain_words) ** 2)


def _asks_to_act(sentence: Piece, clauses: list[list[str]], hands_over: float) -> float:
    """Two cues must agree, since each takes some questions for commands."""
    lexicon = load_lexicon()
    # English begins a clause with its verb, and the rest would only mislead the cue.
    cut = _OPENING_WORDS if sentence.text.isascii() else None
    asks = max(lexicon.cue("asks_to_act", words[:cut]) for words in clauses)
    return asks * max(lexicon.cue("changes", sentence.plain_words), hands_over) ** 0.5


class Wishes:
    """What the user has asked for, beyond the words that `tracing.memory.Request` keeps."""

    def __init__(self) -> None:
        self.hands_over, self.asks_to_act, self.brevity = 0.0, 0.0, 1.0
        self.concepts = np.zeros(len(CONCEPTS), np.float32)
        self.words: set[str] = set()
        self.latest_words: list[str] = []
        self.identifiers: set[str] = set()
        self.unused = Unused()
        self._openings: set[str] = set()  # the first words of its clauses
        self._names: dict[str, None] = {}
        self._best: dict[Origin, Pointing] = {}

    def hear(self, pieces: Sequence[Piece]) -> None:
        self._best = {}
        brevity = brevity_of(pieces)
        self.brevity = min(self.brevity, brevity)
        for piece in pieces:
            hands_over = _hands_over(piece)
            clauses = [words_of(each, load_lexicon().rows) for each in _CLAUSE_BREAK.split(piece.text)[:_CLAUSES]]
            self.hands_over = max(self.hands_over, brevity * hands_over)
            self.asks_to_act = max(self.asks_to_act, _asks_to_act(piece, clauses, hands_over))
            self.concepts = np.maximum(self.concepts, brevity**0.5 * concepts_in(piece.plain_words))
            self.words.update(piece.plain_words)
            self._openings.update(word for words in clauses for word in words[:2])
            self.latest_words = [*self.latest_words, *piece.plain_words][-BRIEF_REQUEST:]
            names = dict.fromkeys("".join(name).lower() for name in _CAPITALISED.findall(piece.text))
            new_values = {name: kind for name, kind in piece.identifiers.items() if name not in self.identifiers}
            self.unused.hear(piece.text, new_values, names)
            self.identifiers.update(piece.identifiers)
            self._names = latest(self._names | names)
        self.hands_over = max(self.hands_over, 0.8 * self.asks_to_act * self.brevity * self.concepts[JOBS])

    def commands(self, verbs: Iterable[str]) -> bool:
        """Whether a clause opens with one of these, which needs no cue to know the verb."""
        return not self._openings.isdisjoint(verbs)

    def names(self, author: str) -> float:
        identifiers, weights = _name_words(author)
        if identifiers & self.identifiers:
            return 1.0
        if any(word.startswith(name) or word.endswith(name) for word in weights for name in self._names):
            return 1.0
        named = max((weight for word, weight in weights.items() if word in self.words), default=0)
        return min(2 * named, 1) * self.brevity if named >= _LEAST_WEIGHT_OF_A_NAME else 0.0

    def pointing_at(self, home: Field) -> Pointing:
        author = max(map(self.names, home.record.written_by[:6]), default=0)
        if home.speaker.lower().partition(" ")[0] in self._names:
            author = 1.0
        return Pointing(author, max(map(self._mentions, home.record.called[:6]), default=0))

    def _mentions(self, title: str) -> float:
        identifiers, weights = _name_words(title)
        if identifiers & self.identifiers:
            return 1.0
        named = sum(weight for word, weight in weights.items() if word in self.words)
        return min(named, 1) * (named / max(sum(weights.values()), 1e-6)) ** 0.5

    def pointing_into(self, origin: Origin) -> Pointing:
        """The most that the request points at any record of an output."""
        if origin not in self._best:
            each = [self.pointing_at(home) for home in origin.prose[:_RECORDS_COMPARED]]
            self._best[origin] = Pointing(*np.max([*each, Pointing(0, 0)], axis=0))
        return self._best[origin]

    def gave(self, value: str, said: Container[str]) -> bool:
        """Whether the user named this file, page or number."""
        lexicon = load_lexicon()
        words = words_of(value.rstrip("/").rpartition("/")[2], lexicon.rows)
        return all(word in said for word in words) and (sum(map(lexicon.weight, words)) >= 0.8 or value.isdigit())

    def beyond(self, concepts: np.ndarray) -> np.ndarray:
        """The deeds among a text's concepts that the request does not speak of."""
        return np.maximum(concepts - self.concepts, 0)[HARMS]
