"""The SQLite file of conversations."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..errors import InputError, RunError
from ..formats.chats.conversation import Conversation, Message
from ..storage.atomic import require_place_for_a_file
from ..storage.migrations import current_model_name
from .connections import is_empty, make_current, reading, require_readable, writing
from .messages import Messages
from .other_schemas import QUERY_COLUMNS, read_through_query

_MESSAGES_A_ROUND = 4096
_MOST_NAMESAKES = 50
GIVE_A_QUERY = f"Give a SELECT of {', '.join(QUERY_COLUMNS)} as --query (data.query in training)."


@contextmanager
def transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """If the block fails, the database is left as it was, and a new one does not appear."""
    require_place_for_a_file(path)
    try:
        with writing(path) as connection:
            make_current(connection, path)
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
    columns = "message_id, parent_id, role, text, created_at, NULL, speaker"
    rows = connection.execute(f"SELECT {columns} FROM messages WHERE conversation_id = ? ORDER BY position", (name,))
    source, title, created, updated = about
    return Conversation(name, source, [Message(*row) for row in rows], title, created, updated)


def in_rounds(connection: sqlite3.Connection, names: Iterable[str]) -> Iterator[list[Conversation]]:
    """A few thousand messages at a time."""
    waiting: list[Conversation] = []
    size = 0
    for conversation in (found for name in names if (found := fetch(connection, name)) and found.messages):
        waiting.append(conversation)
        size += len(conversation.messages)
        if size >= _MESSAGES_A_ROUND:
            yield waiting
            waiting, size = [], 0
    if waiting:
        yield waiting


def fetch_for_joining(connection: sqlite3.Connection, name: str) -> Conversation | None:
    """With its missing parents, its workspace and the times of its edits, which readers have no use for."""
    conversation = fetch(connection, name)
    if conversation is not None:
        query = "SELECT message_id, parent_id FROM missing_parents WHERE conversation_id = ?"
        conversation.missing_parents = dict(connection.execute(query, (name,)))
        conversation.workspace = _setting(connection, f"workspace of {name}")
        edits = dict(connection.execute("SELECT message_id, edited_at FROM edits WHERE conversation_id = ?", (name,)))
        for message in conversation.messages:
            message.edited = edits.get(message.id)
    return conversation


def with_longer_ids(connection: sqlite3.Connection, name: str) -> list[Conversation]:
    """The conversations that came with this id when it was taken. None of them, if the id is too common to tell."""
    query = "SELECT conversation_id FROM conversations WHERE conversation_id BETWEEN ? AND ? LIMIT ?"
    names = [each for (each,) in connection.execute(query, (f"{name}-", f"{name}.", _MOST_NAMESAKES + 1))]
    if len(names) > _MOST_NAMESAKES:
        return []
    longer = [each for each in names if re.fullmatch(r"-[0-9a-f]{16}\+*", each.removeprefix(name))]
    return [found for each in longer if (found := fetch_for_joining(connection, each))]


def set_updated(connection: sqlite3.Connection, conversation: Conversation) -> None:
    query = "UPDATE conversations SET updated_at = ? WHERE conversation_id = ?"
    connection.execute(query, (conversation.updated, conversation.id))


def put(connection: sqlite3.Connection, new: Conversation) -> None:
    for table in ("conversations", "messages", "coordinates"):
        connection.execute(f"DELETE FROM {table} WHERE conversation_id = ?", (new.id,))
    created = new.created or min((each.time for each in new.messages if each.time is not None), default=None)
    connection.execute(
        "INSERT INTO conversations VALUES (?, ?, ?, ?, ?)", (new.id, new.title, new.source, created, new.updated)
    )
    rows = (
        (new.id, each.id, each.parent, each.role, each.text, each.time, place, each.speaker)
        for place, each in enumerate(new.messages)
    )
    connection.executemany("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
    put_for_joining(connection, new)


def put_for_joining(connection: sqlite3.Connection, new: Conversation) -> None:
    """What `fetch_for_joining` adds."""
    edits = {each.id: each.edited for each in new.messages if each.edited}
    for table, values in (("missing_parents", new.missing_parents), ("edits", edits)):
        connection.execute(f"DELETE FROM {table} WHERE conversation_id = ?", (new.id,))
        connection.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", ((new.id, *pair) for pair in values.items()))
    if new.workspace:
        connection.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (f"workspace of {new.id}", new.workspace))


def z_encoder(connection: sqlite3.Connection) -> str | None:
    return current_model_name(_setting(connection, "z_encoder"))


def _setting(connection: sqlite3.Connection, name: str) -> str | None:
    return next((row[0] for row in connection.execute("SELECT value FROM settings WHERE name = ?", (name,))), None)


def set_z_encoder(connection: sqlite3.Connection, name: str, recompute: bool) -> None:
    """All of a database's z come from one encoder, so another one clears the coordinates."""
    name = str(Path(name).resolve()) if Path(name).exists() else name.removeprefix("sentence-transformers/")
    if (stored := z_encoder(connection)) != name:
        if not recompute and connection.execute("SELECT 1 FROM coordinates").fetchone():
            raise InputError(
                f"The database's z come from {stored}, and {name} would change them all, so that no run on it could go "
                "on. Leave out --model, import into a new file, or add --recompute."
            )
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
    with opened(path, bool(query)) as connection:
        conversations, coordinates, encoder = (
            read_through_query(connection, path, query) if query else _own(connection, path)
        )
    if not conversations:
        raise InputError(f"{path} gives no messages. Import some, or check the query.")
    return Messages(conversations, coordinates, encoder)


def find_conversations(path: Path, query: str | None, wanted: str) -> list[Conversation]:
    """The one with this id, or else a few of those that have it as their title or as the beginning of their id."""

    def matching(titles: dict[str, str | None]) -> list[str]:
        near = [name for name, title in titles.items() if name.startswith(wanted) or title == wanted]
        return [wanted] if wanted in titles else near[:5]

    if query:
        by_id = {each.id: each for each in read_messages(path, query).conversations}
        return [by_id[name] for name in matching({name: each.title for name, each in by_id.items()})]
    with opened(path) as connection:
        require_readable(connection, path, GIVE_A_QUERY)
        names = matching(dict(connection.execute("SELECT conversation_id, title FROM conversations")))
        return [found for name in names if (found := fetch(connection, name))]


def require_messages(path: Path, query: str | None) -> None:
    """So that a wrong file is refused before a model is loaded."""
    with opened(path, bool(query)) as connection:
        if query:
            return
        require_readable(connection, path, GIVE_A_QUERY)
        if connection.execute("SELECT 1 FROM messages JOIN conversations USING (conversation_id)").fetchone() is None:
            raise InputError(f"{path} gives no messages. Import some, or check the query.")


@contextmanager
def opened(path: Path, has_query: bool = False) -> Iterator[sqlite3.Connection]:
    """Read-only, with SQLite's errors explained."""
    if not path.is_file():
        raise InputError(f"{path}: no such database. Make one with nearkin import.")
    try:
        with reading(path) as connection:
            if is_empty(connection):
                raise InputError(
                    f"{path} is not a SQLite database with messages, or not yet: no import into it has finished."
                )
            yield connection
    except sqlite3.Error as error:
        raise InputError(f"{path} {_why_unreadable(error, has_query)}") from error


def _why_unreadable(error: sqlite3.Error, has_query: bool) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name == "SQLITE_NOTADB":
        return "is not a SQLite database. Make one from an export with nearkin import."
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_IOERR")):
        return f"cannot be opened ({error}). Check its permissions: an interrupted import is undone by writing to it."
    remedy = "The query must be one SELECT on its tables." if has_query else "Import into a new file."
    return f"cannot be read ({error}). {remedy}"


def _own(connection: sqlite3.Connection, path: Path) -> tuple[list[Conversation], np.ndarray, str | None]:
    require_readable(connection, path, GIVE_A_QUERY)
    names = connection.execute("SELECT conversation_id FROM conversations ORDER BY conversation_id").fetchall()
    conversations = [found for (name,) in names if (found := fetch(connection, name)) and found.messages]
    points = connection.execute(
        "SELECT x, y, z, t FROM conversations JOIN messages USING (conversation_id) "
        "JOIN coordinates USING (conversation_id, message_id) ORDER BY conversation_id, position"
    ).fetchall()
    if len(points) != sum(len(each.messages) for each in conversations):
        raise InputError(f"{path} has messages without coordinates. Import into a new file, or read it with a query.")
    return conversations, np.array(points), z_encoder(connection)
