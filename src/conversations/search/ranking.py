"""Ranking a database's messages for a query, by keywords, vectors and the turns around each message."""

import sqlite3
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex

from ..keywords import any_term, as_a_quote, holds_term, terms_with_symbols
from .index import Model

# An answer often holds none of the question's words, but the turn that asked for it does.
_SHARE_OF_PARENT, _SHARE_OF_BEST_REPLY = 0.5, 0.25
_SAID_BY_THE_NAMED = 1.0  # in deviations, as all scores are
_MOST_OF_A_TERM = 2.2  # times its rarity: k1 + 1, with FTS5's k1
_NOT_NAMES = ("user", "assistant", "system", "unknown")
_JOINED = "entries JOIN messages m USING (conversation_id, message_id) JOIN conversations c USING (conversation_id)"
_IS_LISTED = "conversation_id IN (SELECT conversation_id FROM conversations)"
_TIME = "coalesce(m.created_at, c.created_at)"


@dataclass(frozen=True)
class Filters:
    """Times are in seconds. `until` is not included."""

    since: float | None = None
    until: float | None = None
    role: str | None = None
    source: str | None = None


class Ranked(NamedTuple):
    entry: int
    relevance: float  # what the hits are ordered by
    cosines: np.ndarray | None = None  # to each passage. The first is to the message, as far as the encoder reads it.


class KeywordRanker:
    """BM25, which needs no model. A row is a message, in the order of the entries."""

    def __init__(self, connection: sqlite3.Connection, filters: Filters) -> None:
        self._connection = connection
        stored = connection.execute(f"SELECT entry FROM entries WHERE {_IS_LISTED} ORDER BY entry")
        self._entries = np.fromiter((entry for (entry,) in stored), np.int64)
        self._allowed = self._passing(filters)

    def rank(self, query: str, top: int) -> list[Ranked]:
        relevance = self._keywords(query)
        rows = _best(relevance, self._allowed & (relevance > 0), top)
        return [Ranked(int(self._entries[row]), float(relevance[row])) for row in rows]

    def _rows_of(self, entries: np.ndarray) -> np.ndarray:
        """-1 for an entry that is not there."""
        rows = self._entries.searchsorted(entries).clip(max=len(self._entries) - 1)
        return np.where(self._entries[rows] == entries, rows, -1)

    def _scores(self, select: str, *values: object) -> np.ndarray:
        """The statement gives entries with their scores. Other messages get 0."""
        found = np.array(self._connection.execute(select, values).fetchall()).reshape(-1, 2)
        scores = np.zeros(len(self._entries) + 1)
        scores[self._rows_of(found[:, 0].astype(np.int64))] = found[:, 1]
        return scores[:-1]

    def _passing(self, filters: Filters) -> np.ndarray:
        conditions = {
            f"{_TIME} >= ?": filters.since,
            f"{_TIME} < ?": filters.until,
            "? COLLATE NOCASE IN (m.role, m.speaker)": filters.role,
            "c.source = ? COLLATE NOCASE": filters.source,
        }
        given = {condition: value for condition, value in conditions.items() if value is not None}
        if not given:
            return np.ones(len(self._entries), bool)
        return self._scores(f"SELECT entry, 1 FROM {_JOINED} WHERE {' AND '.join(given)}", *given.values()) > 0

    def _keywords(self, query: str) -> np.ndarray:
        """The index holds no symbols, so a term such as C++ is looked for in the texts, and gets BM25's most."""
        scores = self._bm25(any_term(query))
        for term in terms_with_symbols(query):
            texts = self._connection.execute(
                f"SELECT entry, text FROM {_JOINED} WHERE instr(lower(text), lower(?))", (term,)
            )
            entries = np.array([entry for entry, text in texts if holds_term(text, term)], np.int64)
            rows = self._rows_of(entries)
            scores[rows[rows >= 0]] += _MOST_OF_A_TERM * np.log1p((len(scores) + 0.5) / (len(rows) + 0.5))
        return scores

    def _bm25(self, match: str) -> np.ndarray:
        if not match:
            return np.zeros(len(self._entries))
        return self._scores("SELECT rowid, -bm25(keywords) FROM keywords WHERE keywords MATCH ?", match)


class Ranker(KeywordRanker):
    """By vectors, alone or with the keywords. It reads the vectors once, for any number of queries."""

    def __init__(self, connection: sqlite3.Connection, filters: Filters, model: Model, hybrid: bool = True) -> None:
        super().__init__(connection, filters)
        self._encoder, self._is_hybrid = model.encoder, hybrid
        stored = connection.execute(
            "SELECT coalesce(parent, 0), passages FROM entries JOIN vectors USING (entry) "
            f"WHERE model = ? AND {_IS_LISTED} ORDER BY entry",
            (model.number_in(connection),),
        )
        parents, vectors, ends = [], bytearray(), [0]
        for parent, passages in stored:
            vectors += passages
            parents.append(parent)
            ends.append(len(vectors))
        self._vectors = np.frombuffer(vectors, "<f4").reshape(-1, model.encoder.dimension)
        self._starts = np.array(ends) // self._vectors[0].nbytes
        self._parents = self._rows_of(np.array(parents))
        names = connection.execute("SELECT DISTINCT coalesce(speaker, role) FROM messages")
        self._speakers = {name.casefold(): name for (name,) in names if name not in _NOT_NAMES}

    def rank(self, query: str, top: int) -> list[Ranked]:
        cosines = self._cosines(query)
        relevance = self._hybrid(query, cosines) if self._is_hybrid else cosines[self._starts[:-1]]
        return [
            Ranked(int(self._entries[row]), float(relevance[row]), cosines[self._starts[row] : self._starts[row + 1]])
            for row in _best(relevance, self._allowed, top)
        ]

    def _cosines(self, query: str) -> np.ndarray:
        (vector,) = self._encoder.encode([query]).numpy()
        return self._vectors @ (vector / max(np.linalg.norm(vector), 1e-12))

    def _hybrid(self, query: str, cosines: np.ndarray) -> np.ndarray:
        as_they_would_say, named = self._in_the_first_person(query)
        cosines = self._cosines(as_they_would_say) if named else cosines
        own = _standardised(np.maximum.reduceat(cosines, self._starts[:-1])) + _standardised(self._keywords(query))
        replies = np.flatnonzero(self._parents >= 0)
        of_parent, of_best_reply = np.zeros_like(own), np.full_like(own, -np.inf)
        of_parent[replies] = own[self._parents[replies]]
        np.maximum.at(of_best_reply, self._parents[replies], own[replies])
        relevance = own + _SHARE_OF_PARENT * of_parent + _SHARE_OF_BEST_REPLY * np.nan_to_num(of_best_reply, neginf=0)
        if named:
            by_them = f"SELECT entry, 1 FROM {_JOINED} WHERE coalesce(speaker, role) IN ({', '.join('?' * len(named))})"
            relevance += _SAID_BY_THE_NAMED * self._scores(by_them, *named)
        quotes = self._bm25(as_a_quote(query)) > 0
        return np.where(quotes, own - own.min() + relevance.max() + 1, relevance)  # an exact quote comes first

    def _in_the_first_person(self, query: str) -> tuple[str, list[str]]:
        """A speaker's name draws the vectors to the messages that greet them, and not to those that they wrote."""
        named: list[str] = []

        def replaced(word: regex.Match) -> str:
            if word["name"].casefold() not in self._speakers:
                return word[0]
            named.append(self._speakers[word["name"].casefold()])
            return "my" if word["possessive"] else "I"

        return regex.sub(r"\b(?P<name>\p{Lu}\w+)(?P<possessive>['’]s\b)?", replaced, query), named[:100]


def _best(relevance: np.ndarray, allowed: np.ndarray, top: int) -> np.ndarray:
    rows = np.flatnonzero(allowed)
    return rows[np.argsort(-relevance[rows], kind="stable")[:top]]


def _standardised(scores: np.ndarray) -> np.ndarray:
    return (scores - scores.mean()) / max(scores.std(), 1e-9)
