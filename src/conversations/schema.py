"""The tables of a database of conversations, and the migration from each version to the next."""

import sqlite3
from pathlib import Path

from ..errors import InputError
from ..storage.manifest import FORMAT_VERSIONS, require_known_version
from .connections import is_empty
from .keywords import indexed_form

_APPLICATION_ID = 0x6E6B696E  # "nkin"
_VERSION_1 = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE conversations (
        conversation_id TEXT PRIMARY KEY, title TEXT, source TEXT NOT NULL, created_at REAL, updated_at REAL)""",
    """CREATE TABLE messages (
        conversation_id TEXT NOT NULL, message_id TEXT NOT NULL, parent_id TEXT, role TEXT NOT NULL,
        text TEXT NOT NULL, created_at REAL, position INTEGER NOT NULL, PRIMARY KEY (conversation_id, message_id))""",
    """CREATE TABLE coordinates (
        conversation_id TEXT NOT NULL, message_id TEXT NOT NULL, x REAL NOT NULL, y REAL NOT NULL, z REAL NOT NULL,
        t REAL NOT NULL, PRIMARY KEY (conversation_id, message_id))""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
)
_FORGET_THE_MESSAGE = "DELETE FROM entries WHERE conversation_id = old.conversation_id AND message_id = old.message_id"
_TO_VERSION_2 = (
    """CREATE TABLE IF NOT EXISTS missing_parents (
        conversation_id TEXT NOT NULL, message_id TEXT NOT NULL, parent_id TEXT NOT NULL,
        PRIMARY KEY (conversation_id, message_id))""",
    "ALTER TABLE messages ADD COLUMN speaker TEXT",
    # An entry is a message's number in the index. VACUUM may change a table's own row ids, so they cannot serve.
    """CREATE TABLE entries (
        entry INTEGER PRIMARY KEY AUTOINCREMENT, conversation_id TEXT NOT NULL, message_id TEXT NOT NULL,
        parent INTEGER, UNIQUE (conversation_id, message_id))""",
    """CREATE VIRTUAL TABLE keywords USING fts5(
        words, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'")""",
    "CREATE TABLE models (model INTEGER PRIMARY KEY, fingerprint TEXT NOT NULL UNIQUE, name TEXT NOT NULL)",
    # `passages` holds a float32 unit vector for each passage of the message.
    """CREATE TABLE vectors (
        entry INTEGER NOT NULL, model INTEGER NOT NULL, passages BLOB NOT NULL, PRIMARY KEY (entry, model))""",
    # So that the index follows the messages, even when a user's own SQL changes them.
    f"CREATE TRIGGER message_deleted AFTER DELETE ON messages BEGIN {_FORGET_THE_MESSAGE}; END",
    f"CREATE TRIGGER message_changed AFTER UPDATE ON messages BEGIN {_FORGET_THE_MESSAGE}; END",
    """CREATE TRIGGER entry_deleted AFTER DELETE ON entries BEGIN
        DELETE FROM vectors WHERE entry = old.entry; DELETE FROM keywords WHERE rowid = old.entry; END""",
)
# Every release that reads version 2 can ignore these, so they need no version of their own.
_FORGET_THE_NEW = _FORGET_THE_MESSAGE.replace("old.", "new.")
_ADDITIONS = (
    """CREATE TABLE edits (
        conversation_id TEXT NOT NULL, message_id TEXT NOT NULL, edited_at REAL NOT NULL,
        PRIMARY KEY (conversation_id, message_id))""",
    # REPLACE removes the row that is in its way without running that row's triggers.
    f"CREATE TRIGGER message_put AFTER INSERT ON messages BEGIN {_FORGET_THE_NEW}; END",
    f"CREATE TRIGGER message_moved AFTER UPDATE ON messages BEGIN {_FORGET_THE_NEW}; END",
    """DELETE FROM entries WHERE entry IN (
        SELECT entry FROM entries JOIN messages USING (conversation_id, message_id)
        JOIN keywords ON keywords.rowid = entry WHERE words != indexed_form(text))""",
)


def is_ours(connection: sqlite3.Connection) -> bool:
    return connection.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION_ID


def is_current(connection: sqlite3.Connection) -> bool:
    return connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'message_put'").fetchone() is not None


def version_of(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def require_ours(connection: sqlite3.Connection, path: Path, remedy: str) -> None:
    if not is_ours(connection):
        raise InputError(f"{path} is a database of another schema. {remedy}")
    require_known_version(path, "database", version_of(connection))


def make_current(connection: sqlite3.Connection, path: Path) -> None:
    """Create the tables, or add those that an older database lacks. Its index is filled when it is next searched."""
    for statement in _VERSION_1 if is_empty(connection) else ():
        connection.execute(statement)
    require_ours(connection, path, "Import into a new file.")
    if version_of(connection) < 2:
        for statement in (*_TO_VERSION_2, f"PRAGMA user_version = {FORMAT_VERSIONS['database']}"):
            connection.execute(statement)
    if not is_current(connection):
        connection.create_function("indexed_form", 1, indexed_form)
        for statement in _ADDITIONS:
            connection.execute(statement)
