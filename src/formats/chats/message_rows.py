"""Tables with one message a row, and how their rows are linked into a tree."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple
from itertools import groupby, pairwise
from typing import NamedTuple

from ...errors import InputError
from ..chat_message import ChatMessage
from ..rows import Row, fold
from ..tables import name_unused_columns
from . import slack
from .conversation import TIME_FIELDS, Conversation, Message, identifier, new_message, parent_field, parent_id, time_of
from .unread import UnreadTexts

_COLUMNS = ("conversation_id", "message_tree_id", "message_id", "role", "speaker", "deleted", *TIME_FIELDS)
# pandas writes a column of whole numbers so, once it has a gap, as a parent column has at each root.
_WHOLE_FLOAT = re.compile(r"(\d+)\.0+")
_ROUNDED_FLOAT = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
_REORDERED = "conversations whose messages were put oldest first"


def flat_conversation_id(row: Row) -> str | None:
    """The conversation of a row that is one message. None for any other row."""
    if not (row.has("message_id") and (row.has("text") or row.has("content"))):
        return None
    name = identifier(row.get("conversation_id", row.get("message_tree_id")))
    if name is None:
        raise InputError("conversation_id is missing or empty. Say which conversation each message is in.")
    return name


def flat_message(row: Row, default_id: str | None = None) -> Message:
    name = identifier(row.get("message_id")) or default_id
    if name is None:
        raise InputError("message_id is empty. Give each message an id.")
    column = parent_field(row.fields)
    message = new_message(
        name,
        parent_id(row.get(column)) if column else None,
        ChatMessage(row.get("role"), row.get("text", row.get("content"))),
        time_of(row),
        "deleted" if fold(str(row.get("deleted"))) in ("true", "1", "yes") else None,
    )
    speaker = row.get("speaker")
    message.speaker = identifier(speaker) if isinstance(speaker, str | int) else None
    return message


def unused_columns(row: Row) -> list[str]:
    used = (*_COLUMNS, "text" if row.has("text") else "content", fold(parent_field(row.fields) or ""))
    return [name for name in row.fields if fold(name) not in used]


def match_parents_to_ids(messages: list[Message]) -> None:
    """A parent of 1.0 is the message 1."""
    ids = {_as_whole_number(message.id): message.id for message in messages} | {each.id: each.id for each in messages}
    for message in messages:
        if message.parent is not None and message.parent not in ids and _ROUNDED_FLOAT.fullmatch(message.parent):
            raise InputError(
                f"the parent {message.parent} of message {message.id} was saved as a float, which lost its last "
                "digits. Save ids as text."
            )
        if message.parent is not None:
            whole = _as_whole_number(message.parent)
            message.parent = ids.get(message.parent) or ids.get(whole, whole)


def _as_whole_number(text: str) -> str:
    return found[1] if (found := _WHOLE_FLOAT.fullmatch(text)) else text


def as_a_thread(messages: list[Message], counts: Counter[str]) -> list[Message]:
    """Without a parent column, each message answers the one before it in time."""
    ordered = _oldest_first(messages)
    counts[_REORDERED] += ordered != messages
    first_of_its_id = {message.id: message for message in reversed(ordered)}  # `prune` deals with repeated rows
    for before, message in pairwise(each for each in ordered if first_of_its_id[each.id] is each):
        message.parent = before.id
    for message in ordered:
        message.parent = first_of_its_id[message.id].parent
    return ordered


def is_newest_first(messages: list[Message]) -> bool:
    times = [message.time for message in messages if message.time is not None]
    return len(set(times)) > 1 and times == sorted(times, reverse=True)


def _oldest_first(messages: list[Message]) -> list[Message]:
    if is_newest_first(messages):
        return messages[::-1]
    is_numbered = all(message.id.isdecimal() and len(message.id) < 30 for message in messages)
    steps = {int(after.id) - int(before.id) for before, after in pairwise(messages)} if is_numbered else set()
    times = [message.time for message in messages]
    if steps and min(steps) > 0:  # the ids agree with the file, so a time that does not is a clock's fault
        return messages
    if None not in times and len(set(times)) > 1:
        return sorted(messages, key=lambda message: message.time or 0.0)
    return messages[::-1] if steps == {-1} and len(set(times)) == 1 else messages


def is_utterance(row: Row) -> bool:
    """Of a ConvoKit corpus, by its field names of today or of its first versions."""
    names = row.fields.keys()
    has_thread = bool(names & {"conversation_id", "root"} and names & {"reply-to", "reply_to"})
    return has_thread and {"id", "text"} <= names and bool(names & {"speaker", "user"}) and "message_id" not in names


def as_message_row(row: Row) -> Row:
    speaker = row.get("speaker", row.get("user"))
    fields = {
        "conversation_id": row.get("conversation_id", row.get("root")),
        "message_id": row.get("id"),
        "parent_id": row.get("reply-to", row.get("reply_to")),
        "role": "user",
        "speaker": speaker.get("id") if isinstance(speaker, dict) else speaker,
        "text": row.get("text"),
        "timestamp": row.get("timestamp"),
    }
    return Row(row.source, row.number, fields)


class _Waiting(NamedTuple):
    conversation: str
    file: int
    source: str
    parent_column: str | None
    message: Message


class WaitingRows:
    """The rows of one conversation may lie anywhere in an export, so they wait in a temporary database on disk."""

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
        if is_utterance(row):
            source, row = "convokit", as_message_row(row)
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
