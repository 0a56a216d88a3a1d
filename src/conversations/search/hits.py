"""What a search reports of each message that it found."""

import sqlite3
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ...formats.chats.conversation import Conversation, Message
from ...formats.chats.times import date_of
from .. import database
from ..keywords import tokens_of
from ..tree import depths_of, parent_places
from .index import passages_of
from .ranking import Ranked

_LEAD_IN = 80  # characters before a quote


class _Tree:
    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        conversation = database.fetch(connection, name)
        assert conversation is not None
        self.conversation: Conversation = conversation
        self.places = {message.id: place for place, message in enumerate(conversation.messages)}
        self.parents = parent_places(conversation.messages)
        self.depths = depths_of(self.parents)
        self.first_replies = {parent: place for place, parent in reversed(list(enumerate(self.parents)))}

    def around(self, place: int, turns: int) -> tuple[list[Message], list[Message]]:
        """Its ancestors, oldest first, and the first reply of each turn below it."""
        above, below = [place], [place]
        while len(above) <= turns and self.parents[above[0]] >= 0:
            above.insert(0, self.parents[above[0]])
        while len(below) <= turns and below[-1] in self.first_replies:
            below.append(self.first_replies[below[-1]])
        messages = self.conversation.messages
        return [messages[each] for each in above[:-1]], [messages[each] for each in below[1:]]


class Hits:
    def __init__(self, connection: sqlite3.Connection, context: int = 0) -> None:
        self._connection, self._context = connection, context
        self._tree_of = lru_cache(maxsize=32)(partial(_Tree, connection))

    def describe(self, found: Ranked, query: str) -> dict[str, Any]:
        select = "SELECT conversation_id, message_id FROM entries WHERE entry = ?"
        name, message_id = self._connection.execute(select, (found.entry,)).fetchone()
        tree = self._tree_of(name)
        conversation, place = tree.conversation, tree.places[message_id]
        message = conversation.messages[place]
        hit = {
            "score": None if found.cosines is None else float(found.cosines[0]),
            "conversation_id": name,
            "title": conversation.title,
            "message_id": message_id,
            "position": place + 1,
            "messages": len(conversation.messages),
            "depth": tree.depths[place],
            "role": message.role,
            "text": message.text,
            "relevance": found.relevance,
            "date": date_of(conversation.created if message.time is None else message.time),
            "source": conversation.source,
            "speaker": message.speaker,
            "passage": _matching_passage(message.text, query, found),
        }
        if self._context:
            hit["before"], hit["after"] = ([*map(_turn, side)] for side in tree.around(place, self._context))
        return hit


def _turn(message: Message) -> dict[str, Any]:
    return {"message_id": message.id, "role": message.role, "speaker": message.speaker, "text": message.text}


def _matching_passage(text: str, query: str, found: Ranked) -> str:
    passages, words = passages_of(text), set(tokens_of(query))
    if len(passages) > 1 and (start := text.find(query.strip())) >= 0:  # a quote may lie across two of them
        start = 0 if start <= _LEAD_IN else text.find(" ", start - _LEAD_IN, start) + 1 or start
        return passages_of(text[start:])[0].strip()
    shares = [len(words.intersection(tokens_of(passage))) / max(len(words), 1) for passage in passages]
    return passages[int(np.argmax(shares if found.cosines is None else found.cosines + shares))].strip()
