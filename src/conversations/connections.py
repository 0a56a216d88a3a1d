"""Opening a database that other imports and readers may be using, or that a killed import left."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ..errors import InputError
from ..storage.manifest import require_known_version
from ..storage.migrations import make_database_current, show_database_as_current
from .keywords import indexed_form

log = logging.getLogger(__name__)

# SQLite waits in C, where Ctrl-C does not reach it, so it is asked again and again.
_SECONDS_A_TRY = 0.5
_MILLISECONDS_FOR_READERS = 600_000
_APPLICATION_ID = 0x6E6B696E  # "nkin"
_FIRST_TABLES = (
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


def is_empty(connection: sqlite3.Connection) -> bool:
    return connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] == 0


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, which waits for any other. If the block fails, a file that it created is removed.

    A new database is made in its place, and not renamed into it, so that SQLite's locks cover its first import too.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    existed = path.exists()
    with closing(_begin(path, "rwc")) as connection:
        try:
            connection.execute(f"PRAGMA busy_timeout = {_MILLISECONDS_FOR_READERS}")
            yield connection
            connection.execute("COMMIT")
        except BaseException:
            if not existed:
                _remove_if_unused(connection, path)
            raise


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """A read-only view of one moment."""
    try:
        connection = _begin(path, "ro")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_ROLLBACK:
            raise
        log.info("Undoing a write to %s that was interrupted.", path)
        _begin(path, "rw").close()  # SQLite undoes it as soon as a connection may write
        connection = _begin(path, "ro")
    with closing(connection):
        yield connection


def _begin(path: Path, mode: str) -> sqlite3.Connection:
    has_said_so = False
    while True:
        connection = sqlite3.connect(
            f"{path.resolve().as_uri()}?mode={mode}", _SECONDS_A_TRY, isolation_level=None, uri=True
        )
        try:
            opened = path.stat()
            connection.execute("BEGIN IMMEDIATE" if mode == "rwc" else "BEGIN")
            is_empty(connection)  # the first read takes the lock
            if os.path.samestat(opened, path.stat()):
                return connection
        except FileNotFoundError:  # the import that created it has failed, and removed it
            pass
        except sqlite3.Error as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY and path.exists():
                connection.close()
                raise
            if not has_said_so:
                log.info("Waiting for another process, which is writing to %s.", path)
            has_said_so = True
        connection.close()


def _remove_if_unused(connection: sqlite3.Connection, path: Path) -> None:
    with suppress(sqlite3.Error, OSError):  # another import has taken the file over, or Windows keeps it while open
        connection.rollback()
        connection.execute("PRAGMA busy_timeout = 0")
        # A journal file could outlive the name, and hit its next owner.
        connection.execute("PRAGMA journal_mode = MEMORY")
        connection.execute("BEGIN IMMEDIATE")
        if is_empty(connection):
            path.resolve().unlink()


def require_ours(connection: sqlite3.Connection, path: Path, remedy: str) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path} is a database of another schema. {remedy}")
    require_known_version(path, "database", connection.execute("PRAGMA user_version").fetchone()[0])


def require_readable(connection: sqlite3.Connection, path: Path, remedy: str) -> None:
    require_ours(connection, path, remedy)
    show_database_as_current(connection)


def make_current(connection: sqlite3.Connection, path: Path, is_a_copy: bool = False) -> None:
    """Create the tables that it lacks. Its index is filled when it is next searched."""
    for statement in _FIRST_TABLES if is_empty(connection) else ():
        connection.execute(statement)
    require_ours(connection, path, "Import into a new file.")
    make_database_current(connection, indexed_form, None if is_a_copy else path)
