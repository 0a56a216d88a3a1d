"""The SQLite file of conversations, and reading one of another schema through a query."""

import logging
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..errors import InputError, RunError
from ..formats.chats.conversation import Conversation, Message
from ..formats.chats.message_rows import flat_conversation_id, flat_message, match_parents_to_ids, unused_columns
from ..formats.rows import Row, fold
from ..formats.tables import name_unused_columns
from ..storage.atomic import require_output_file
from ..storage.manifest import FORMAT_VERSIONS, require_known_version
from .connections import is_empty, reading, writing
from .messages import AXES, Messages
from .tree import prune

log = logging.getLogger(__name__)

_APPLICATION_ID = 0x6E6B696E  # "nkin"
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE conversations (conversation_id TEXT PRIMARY KEY, title TEXT, source TEXT NOT NULL, created_at REAL, "
    "updated_at REAL)",
    "CREATE TABLE messages (conversation_id TEXT NOT NULL, message_id TEXT NOT NULL, parent_id TEXT, role TEXT "
    "NOT NULL, "
    "text TEXT NOT NULL, created_at REAL, position INTEGER NOT NULL, PRIMARY KEY (conversation_id, message_id))",
    "CREATE TABLE coordinates (conversation_id TEXT NOT NULL, message_id TEXT NOT NULL, x REAL NOT NULL, y REAL "
    "NOT NULL, "
    "z REAL NOT NULL, t REAL NOT NULL, PRIMARY KEY (conversation_id, message_id))",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSIONS['database']}",
)
# Only imports use this table, so a database without it is of the same format.
_MISSING_PARENTS = (
    "CREATE TABLE IF NOT EXISTS missing_parents (conversation_id TEXT NOT NULL, message_id TEXT NOT NULL, "
    "parent_id TEXT NOT NULL, PRIMARY KEY (conversation_id, message_id))"
)
_MOST_NAMESAKES = 50
_QUERY_COLUMNS = ("conversation_id", "message_id", "parent_id", "text")
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


def is_database(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(16) == b"SQLite format 3\0"


def _require_ours(connection: sqlite3.Connection, path: Path, remedy: str) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path} is a database of another schema. {remedy}")
    require_known_version(path, "database", connection.execute("PRAGMA user_version").fetchone()[0])


@contextmanager
def transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """If the block fails, the database is left as it was, and a new one does not appear."""
    require_output_file(path, [])
    try:
        with writing(path) as connection:
            for statement in _SCHEMA if is_empty(connection) else ():
                connection.execute(statement)
            _require_ours(connection, path, "Import into a new file.")
            yield connection
    except sqlite3.OperationalError as error:
        raise RunError(f"{path} could not be written ({error}), and is left as it was.") from error
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB":
            raise InputError(
                f"{path} is not a SQLite database. Name a new file, or one that nearkin import made."
            ) from error
        raise InputError(f"{path} is damaged ({error}). Import into a new file.") from error


def fetch(connection: sqlite3.Connection, name: str) -> Conversation | None:
    about = connection.execute(
        "SELECT source, title, created_at, updated_at FROM conversations WHERE conversation_id = ?", (name,)
    ).fetchone()
    if about is None:
        return None
    rows = connection.execute(
        "SELECT message_id, parent_id, role, text, created_at FROM messages WHERE conversation_id = ? ORDER BY "
        "position",
        (name,),
    )
    source, title, created, updated = about
    return Conversation(name, source, [Message(*row) for row in rows], title, created, updated)


def fetch_for_joining(connection: sqlite3.Connection, name: str) -> Conversation | None:
    """With its `missing_parents`, which readers have no use for."""
    conversation = fetch(connection, name)
    if conversation is not None and _has_missing_parents(connection):
        query = "SELECT message_id, parent_id FROM missing_parents WHERE conversation_id = ?"
        conversation.missing_parents = dict(connection.execute(query, (name,)))
    return conversation


def with_longer_ids(connection: sqlite3.Connection, name: str) -> list[Conversation]:
    """The conversations that came with this id when it was taken. None of them, if the id is too common to tell."""
    query = "SELECT conversation_id FROM conversations WHERE conversation_id BETWEEN ? AND ? LIMIT ?"
    names = [each for (each,) in connection.execute(query, (f"{name}-", f"{name}.", _MOST_NAMESAKES + 1))]
    if len(names) > _MOST_NAMESAKES:
        return []
    longer = [each for each in names if re.fullmatch(r"-[0-9a-f]{16}\+*", each.removeprefix(name))]
    return [found for each in longer if (found := fetch_for_joining(connection, each))]


def _has_missing_parents(connection: sqlite3.Connection) -> bool:
    return connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'missing_parents'").fetchone() is not None


def set_updated(connection: sqlite3.Connection, conversation: Conversation) -> None:
    query = "UPDATE conversations SET updated_at = ? WHERE conversation_id = ?"
    connection.execute(query, (conversation.updated, conversation.id))


def put(connection: sqlite3.Connection, new: Conversation) -> None:
    connection.execute(_MISSING_PARENTS)
    for table in ("conversations", "messages", "coordinates", "missing_parents"):
        connection.execute(f"DELETE FROM {table} WHERE conversation_id = ?", (new.id,))
    created = new.created or min((each.time for each in new.messages if each.time is not None), default=None)
    connection.execute(
        "INSERT INTO conversations VALUES (?, ?, ?, ?, ?)", (new.id, new.title, new.source, created, new.updated)
    )
    rows = (
        (new.id, each.id, each.parent, each.role, each.text, each.time, place)
        for place, each in enumerate(new.messages)
    )
    connection.executemany("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    missing = ((new.id, *pair) for pair in new.missing_parents.items())
    connection.executemany("INSERT INTO missing_parents VALUES (?, ?, ?)", missing)


def z_encoder(connection: sqlite3.Connection) -> str | None:
    return next((row[0] for row in connection.execute("SELECT value FROM settings WHERE name = 'z_encoder'")), None)


def set_z_encoder(connection: sqlite3.Connection, name: str) -> None:
    """All of a database's z come from one encoder, so another one clears the coordinates."""
    name = str(Path(name).resolve()) if Path(name).exists() else name.removeprefix("sentence-transformers/")
    if z_encoder(connection) != name:
        connection.execute("DELETE FROM coordinates")
        connection.execute("INSERT OR REPLACE INTO settings VALUES ('z_encoder', ?)", (name,))


def lacking_coordinates(connection: sqlite3.Connection) -> list[str]:
    query = "SELECT conversation_id FROM conversations EXCEPT SELECT conversation_id FROM coordinates"
    return [name for (name,) in connection.execute(query)]


def put_coordinates(connection: sqlite3.Connection, messages: Messages) -> None:
    rows = zip(messages.conversation.tolist(), messages.rows, messages.coordinates.tolist(), strict=True)
    values = ((messages.conversations[number].id, message.id, *point) for number, message, point in rows)
    connection.executemany("INSERT INTO coordinates VALUES (?, ?, ?, ?, ?, ?)", values)


def read_messages(path: Path, query: str | None = None) -> Messages:
    """Read-only. Through a query, z is NaN until `Messages.measure_consistency`, unless the query gives it."""
    if not path.is_file():
        raise InputError(f"{path}: no such database. Make one with nearkin import.")
    try:
        with reading(path) as connection:
            if is_empty(connection):
                raise InputError(
                    f"{path} is not a SQLite database with messages, or not yet: no import into it has finished."
                )
            conversations, coordinates, encoder = _queried(connection, path, query) if query else _own(connection, path)
    except sqlite3.Error as error:
        raise InputError(f"{path} {_why_unreadable(error, bool(query))}") from error
    if not conversations:
        raise InputError(f"{path} gives no messages. Import some, or check the query.")
    return Messages(conversations, coordinates, encoder)


def _why_unreadable(error: sqlite3.Error, has_query: bool) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name == "SQLITE_NOTADB":
        return "is not a SQLite database. Make one from an export with nearkin import."
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_IOERR")):
        return f"cannot be opened ({error}). Check its permissions: an interrupted import is undone by writing to it."
    remedy = "The query must be one SELECT on its tables." if has_query else "Import into a new file."
    return f"cannot be read ({error}). {remedy}"


def _own(connection: sqlite3.Connection, path: Path) -> tuple[list[Conversation], np.ndarray, str | None]:
    _require_ours(
        connection, path, f"Give a SELECT of {', '.join(_QUERY_COLUMNS)} as --query (data.query in training)."
    )
    names = connection.execute("SELECT conversation_id FROM conversations ORDER BY conversation_id").fetchall()
    conversations = [found for (name,) in names if (found := fetch(connection, name)) and found.messages]
    points = connection.execute(
        "SELECT x, y, z, t FROM conversations JOIN messages USING (conversation_id) "
        "JOIN coordinates USING (conversation_id, message_id) ORDER BY conversation_id, position"
    ).fetchall()
    if len(points) != sum(len(each.messages) for each in conversations):
        raise InputError(f"{path} has messages without coordinates. Import into a new file, or read it with a query.")
    return conversations, np.array(points), z_encoder(connection)


def _queried(
    connection: sqlite3.Connection, path: Path, query: str
) -> tuple[list[Conversation], np.ndarray | None, None]:
    # Read-only mode still allows ATTACH and VACUUM INTO, which write other files.
    connection.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY)
    cursor = connection.execute(query)
    columns = [fold(column[0]) for column in cursor.description or []]
    has_coordinates = any(axis in columns for axis in AXES)
    if missing := [name for name in (*_QUERY_COLUMNS, *(AXES if has_coordinates else ())) if name not in columns]:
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
        found.setdefault(
            name, Conversation(name, "query", [], row.get("title") and str(row.get("title")))
        ).messages.append(message)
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
    own = (
        [points[each.id, message.id] for each in conversations for message in each.messages]
        if has_coordinates
        else None
    )
    return conversations, None if own is None else np.array(own, dtype=float), None
