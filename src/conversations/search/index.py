"""The search index in a database: keywords, and each model's vectors. This module keeps it whole, and opens it."""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import regex

from ...formats.chats.conversation import Conversation
from ...storage.migrations import database_is_current
from .. import database
from ..connections import make_current, require_ours
from ..keywords import indexed_form
from ..messages import Messages

if TYPE_CHECKING:
    from ...encoders.text import SentenceEncoder

log = logging.getLogger(__name__)

Advance = Callable[[int], object]
_ENTRIES = "SELECT message_id, entry FROM entries WHERE conversation_id = ?"
_LACKING = """
    SELECT DISTINCT conversation_id FROM messages JOIN conversations USING (conversation_id)
    LEFT JOIN entries USING (conversation_id, message_id) WHERE """
_LACKING_WORDS = _LACKING + "entry IS NULL"
_LACKING_VECTORS = (
    _LACKING
    + """NOT EXISTS (
    SELECT 1 FROM vectors JOIN models USING (model) WHERE vectors.entry = entries.entry AND fingerprint = ?)"""
)
# In UTF-8, which grows with a text's tokens in any script.
_BYTES = 800
_BREAKS = [regex.compile(rf"(?r){pattern}") for pattern in (r"\n|[.!?؟]\s|[。！？]", r"\s")]


class Model(NamedTuple):
    """An encoder, and the name of its vectors in the index."""

    encoder: "SentenceEncoder"
    fingerprint: str

    @classmethod
    def of(cls, encoder: "SentenceEncoder") -> Self:
        from ...encoders.text.cache import fingerprint

        return cls(encoder, fingerprint(encoder))

    def number_in(self, connection: sqlite3.Connection) -> int | None:
        rows = connection.execute("SELECT model FROM models WHERE fingerprint = ?", (self.fingerprint,))
        return next((number for (number,) in rows), None)


class Indexer:
    def __init__(self, connection: sqlite3.Connection, model: Model) -> None:
        connection.execute(
            "INSERT OR IGNORE INTO models (fingerprint, name) VALUES (?, ?)", (model.fingerprint, model.encoder.name)
        )
        self._connection, self._encoder, self._model = connection, model.encoder, model.number_in(connection)

    def add(self, messages: Messages, vectors: np.ndarray) -> None:
        """`vectors` are those of the whole messages, as far as the encoder reads. Each stands for its first passage."""
        entries = [
            entry for conversation in messages.conversations for entry in _entries_of(self._connection, conversation)
        ]
        later = [passages_of(text)[1:] for text in messages.texts]
        of_later = self._encoder.encode([passage for passages in later for passage in passages]).numpy()
        parts = np.split(_units(of_later), np.cumsum([len(passages) for passages in later])[:-1])
        rows = (
            (entry, self._model, first.tobytes() + rest.tobytes())
            for entry, first, rest in zip(entries, _units(vectors), parts, strict=True)
        )
        self._connection.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)


def _entries_of(connection: sqlite3.Connection, conversation: Conversation) -> list[int]:
    """Of each message. One that has none gets one, and its words are indexed."""
    run, name = connection.executemany, conversation.id
    known = dict(connection.execute(_ENTRIES, (name,)))
    new = [message for message in conversation.messages if message.id not in known]
    run("INSERT INTO entries (conversation_id, message_id) VALUES (?, ?)", ((name, each.id) for each in new))
    entry = dict(connection.execute(_ENTRIES, (name,)))
    words = ((entry[each.id], indexed_form(each.text)) for each in new)
    run("INSERT INTO keywords (rowid, words) VALUES (?, ?)", words)
    parents = ((entry.get(each.parent), entry[each.id]) for each in conversation.messages if new)
    run("UPDATE entries SET parent = ? WHERE entry = ?", parents)
    return [entry[message.id] for message in conversation.messages]


def _units(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)).astype("<f4")


@contextmanager
def indexed(path: Path, query: str | None, model: Model | None, advance: Advance) -> Iterator[sqlite3.Connection]:
    """A view of the database in which every message is indexed, by its words and for the model if there is one.

    What the index lacks is added to the file. If that is read-only or of another schema, a temporary copy serves.
    """
    if query is None:
        with database.opened(path) as connection:
            require_ours(connection, path, database.GIVE_A_QUERY)
            if database_is_current(connection) and not _lacking(connection, model):
                yield connection
                return
        if _is_writable(path):
            log.info("Indexing %s%s, which is done once.", path, " for this model" if model else "")
            with database.transaction(path) as connection:
                _complete(connection, model, advance)
            with database.opened(path) as connection:
                yield connection
            return
    log.info("%s is not written to, so it is indexed anew for each command.", path)
    with closing(_copy_of(path, query)) as connection:
        _complete(connection, model, advance)
        yield connection


def _lacking(connection: sqlite3.Connection, model: Model | None) -> list[str]:
    """The conversations with a message that is not indexed."""
    rows = connection.execute(_LACKING_VECTORS, (model.fingerprint,)) if model else connection.execute(_LACKING_WORDS)
    return [name for (name,) in rows]


def _complete(connection: sqlite3.Connection, model: Model | None, advance: Advance) -> None:
    for conversations in database.in_rounds(connection, _lacking(connection, model)):
        messages = Messages(conversations)
        if model is None:
            for conversation in conversations:
                _entries_of(connection, conversation)
        else:
            Indexer(connection, model).add(messages, model.encoder.encode(messages.texts).numpy())
        advance(len(messages))


def _is_writable(path: Path) -> bool:
    """SQLite's journal goes beside the file. The permissions are heeded even by root, whom they would not stop."""
    return all(os.access(each, os.W_OK) and each.stat().st_mode & 0o222 for each in (path, path.resolve().parent))


def _copy_of(path: Path, query: str | None) -> sqlite3.Connection:
    copy = sqlite3.connect("")  # on disk, and gone when it is closed
    if query is None:
        with database.opened(path) as connection:
            connection.backup(copy)
    make_current(copy, path, is_a_copy=True)
    for conversation in database.read_messages(path, query).conversations if query else ():
        database.put(copy, conversation)
    return copy


def passages_of(text: str) -> list[str]:
    """They add up to the text, and end at a sentence or a word where they can."""
    passages: list[str] = []
    start = 0
    while True:
        window = text[start : start + _BYTES].encode(errors="replace")[:_BYTES].decode(errors="ignore")
        if start + len(window) >= len(text):
            return [*passages, text[start:]]
        breaks = (pattern.search(window, len(window) // 2) for pattern in _BREAKS)
        length = next((found.end() for found in breaks if found), len(window))
        passages.append(text[start : start + length])
        start += length
