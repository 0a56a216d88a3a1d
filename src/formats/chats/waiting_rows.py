"""The rows of one conversation may lie anywhere in an export, so they wait in a temporary database on disk."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple
from itertools import groupby
from typing import NamedTuple

from ...errors import InputError
from ..rows import Row, fold
from ..tables import name_unused_columns
from . import convokit, slack
from .conversation import Conversation, Message
from .fields import parent_field
from .message_rows import as_a_thread, flat_conversation_id, flat_message, match_parents_to_ids, unused_columns
from .unread import UnreadTexts


class _Waiting(NamedTuple):
    conversation: str
    file: int
    source: str
    parent_column: str | None
    message: Message


class WaitingRows:
    def __init__(self, unread: UnreadTexts) -> None:
        self._unread, self._workspaces = unread, slack.Workspaces()
        self._rows = sqlite3.connect("")
        self._rows.execute(
            "CREATE TABLE rows (conversation, file, source, parent_column, id, parent, role, text, time, left_out, "
            "speaker, edited)"
        )
        self._files: dict[str, int] = {}
        self._unused: dict[str, dict[str, None]] = {}  # each file's columns, in order
        self._last_shape: tuple[str, ...] = ()

    def close(self) -> None:
        self._rows.close()

    def take(self, row: Row) -> bool:
        """False for a row that is not one message, nor a name that Slack's messages refer to."""
        if self._workspaces.take_name(row):
            return True
        logged, source = row, "openassistant" if row.has("message_tree_id") else "rows"
        if convokit.is_utterance(row):
            source, row = "convokit", convokit.as_message_row(row)
        elif slack.is_message(row):
            source, row = "slack", self._workspaces.as_message_row(row)
        if (name := flat_conversation_id(row)) is None:
            return False
        if (shape := (row.source, *row.fields)) != self._last_shape:  # a table's rows all have the same columns
            self._unused.setdefault(row.source, {}).update(dict.fromkeys(unused_columns(row)))
            self._last_shape = shape
        file = self._files.setdefault(row.source, len(self._files))
        message = flat_message(row)
        message.edited = slack.edited_at(logged) if source == "slack" else None
        self._unread.check(logged.fields, [message.text, message.speaker, name])
        values = (name, file, source, parent_field(row.fields), *astuple(message))
        self._rows.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
        return True

    def conversations(self, counts: Counter[str]) -> Iterator[Conversation]:
        for file, columns in self._unused.items():
            name_unused_columns(file, columns)
        stored = self._rows.execute("SELECT * FROM rows ORDER BY conversation, rowid")
        waiting = (_Waiting(*row[:4], Message(*row[4:])) for row in stored)  # type: ignore[call-arg]
        finds_a_message: dict[str, bool] = {}  # of each parent column that holds something
        for name, group in groupby(waiting, lambda row: row.conversation):
            for rows in _apart_if_ids_clash(list(group)):
                messages = [row.message for row in rows]
                if rows[0].source == "slack":
                    yield self._workspaces.channel_of(name, messages)
                    continue
                if not any(row.parent_column for row in rows):
                    yield Conversation(name, rows[0].source, as_a_thread(messages, counts))
                    continue
                match_parents_to_ids(messages)
                ids = {message.id for message in messages}
                for row in rows:
                    if row.parent_column and row.message.parent and not finds_a_message.get(row.parent_column):
                        finds_a_message[row.parent_column] = row.message.parent in ids
                yield Conversation(name, rows[0].source, messages)
        for column, finds in finds_a_message.items():
            if not finds and fold(column) != "parent_id":  # `reply_to` may hold an address, or a person's name
                raise InputError(
                    f"no value of {column} is the id of a message. If it names each message's parent, rename it "
                    "parent_id. If not, remove it."
                )


def _apart_if_ids_clash(rows: list[_Waiting]) -> list[list[_Waiting]]:
    """The files of a folder may be parts of one table, or tables that each count their ids from 1."""
    first: dict[str, _Waiting] = {}
    for row in rows:
        earlier = first.setdefault(row.message.id, row)
        if earlier.file != row.file and earlier.message != row.message:
            return [list(of_file) for _, of_file in groupby(rows, lambda each: each.file)]
    return [rows]
