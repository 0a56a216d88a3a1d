"""The SQLite file of conversations, and reading one of another schema through a query."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np

from ..errors import InputError, RunError
from ..storage.atomic import atomic_file, require_output_file
from ..storage.manifest import FORMAT_VERSIONS, require_known_version
from ..storage.rows import Row, fold
from .formats import flat_conversation_id, flat_message
from .messages import AXES, Messages
from .tree import Conversation, Message, prune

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
    is_new = not path.exists() or path.stat().st_size == 0
    if not is_new and not is_database(path):
        raise InputError(f"{path} is not a SQLite database. Name a new file, or one that nearkin import made.")
    try:
        with ExitStack() as stack:
            target = stack.enter_context(atomic_file(path)) if is_new else path
            connection = stack.enter_context(closing(sqlite3.connect(target, isolation_level=None)))
            connection.execute("BEGIN IMMEDIATE")
            for statement in _SCHEMA if is_new else ():
                connection.execute(statement)
            _require_ours(connection, path, "Import into a new file.")
            yield connection
            connection.execute("COMMIT")
    except sqlite3.OperationalError as error:
        raise RunError(f"{path} could not be written ({error}), and is left as it was.") from error
    except sqlite3.DatabaseError as error:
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
    return Conversation(name, about[0], [Message(*row) for row in rows], *about[1:])


def put(connection: sqlite3.Connection, new: Conversation) -> None:
    for table in ("conversations", "messages", "coordinates"):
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
    if not is_database(path):
        raise InputError(f"{path} is not a SQLite database. Make one from an export with nearkin import.")
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            conversations, coordinates, encoder = _queried(connection, path, query) if query else _own(connection, path)
    except sqlite3.Error as error:
        remedy = "The query must be one SELECT on its tables." if query else "Import into a new file."
        raise InputError(f"{path} cannot be read ({error}). {remedy}") from error
    if not conversations:
        raise InputError(f"{path} gives no messages. Import some, or check the query.")
    return Messages(conversations, coordinates, encoder)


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
    conversations = [pruned for name in sorted(found) if (pruned := prune(found[name], counts)).messages]
    for what, number in (+counts).items():
        log.info("%s: %d", what.capitalize(), number)
    own = (
        [points[each.id, message.id] for each in conversations for message in each.messages]
        if has_coordinates
        else None
    )
    return conversations, None if own is None else np.array(own, dtype=float), None
