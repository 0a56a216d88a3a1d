"""Reading a database of another schema through a user's query."""

import logging
import sqlite3
from collections import Counter
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..formats.chats.conversation import Conversation
from ..formats.chats.message_rows import flat_conversation_id, flat_message, match_parents_to_ids, unused_columns
from ..formats.rows import Row, fold
from ..formats.tables import name_unused_columns
from .messages import AXES
from .tree import prune

log = logging.getLogger(__name__)

QUERY_COLUMNS = ("conversation_id", "message_id", "parent_id", "text")
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


def read_through_query(
    connection: sqlite3.Connection, path: Path, query: str
) -> tuple[list[Conversation], np.ndarray | None, None]:
    # Read-only mode still allows ATTACH and VACUUM INTO, which write other files.
    connection.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY)
    cursor = connection.execute(query)
    columns = [fold(column[0]) for column in cursor.description or []]
    has_coordinates = any(axis in columns for axis in AXES)
    if missing := [name for name in (*QUERY_COLUMNS, *(AXES if has_coordinates else ())) if name not in columns]:
        raise InputError(
            f"The query gives no column {missing[0]}. Columns found: {', '.join(columns)}. Name it with AS."
        )
    header = Row("", 0, dict.fromkeys(name for name in columns if name not in ("title", *AXES)))
    name_unused_columns("the query", unused_columns(header))
    found: dict[str, Conversation] = {}
    points = {}
    for number, values in enumerate(cursor, start=1):
        row = Row(f"{path}, the query", number, dict(zip(columns, values, strict=True)))
        if isinstance(row.get("text"), bytes):
            raise row.error("it is a BLOB. Select CAST(... AS TEXT).", "text")
        try:
            name, message = str(flat_conversation_id(row)), flat_message(row)
        except InputError as error:
            raise row.error(str(error)) from error
        title = row.get("title") and str(row.get("title"))
        found.setdefault(name, Conversation(name, "query", [], title)).messages.append(message)
        if has_coordinates:
            points[name, message.id] = [row.get(axis) for axis in AXES]
            if not all(isinstance(value, int | float) and np.isfinite(value) for value in points[name, message.id]):
                raise row.error("x, y, z and t must be numbers.")
    counts: Counter[str] = Counter()
    for conversation in found.values():
        match_parents_to_ids(conversation.messages)
    conversations = [pruned for name in sorted(found) if (pruned := prune(found[name], counts)).messages]
    for what, number in (+counts).items():
        log.info("%s: %d", what.capitalize(), number)
    own = [points.get((each.id, message.id)) for each in conversations for message in each.messages]
    return conversations, np.array(own, dtype=float) if has_coordinates else None, None
