"""Exports into the database: all of them or nothing."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import astuple, replace
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path

from ..errors import InputError
from . import database
from .export_files import export_rows
from .formats import content_id, conversation_of, flat_conversation_id, flat_message
from .messages import DEFAULT_ENCODER, Messages, frozen_encoder
from .tree import Conversation, Message, prune

# Elsewhere an id is often a row number, which another file uses for another conversation.
_UNIQUE_IDS = ("chatgpt", "claude", "openassistant")
_MESSAGES_A_ROUND = 4096


def import_exports(
    exports: Sequence[Path],
    path: Path,
    encoding: str,
    model: str | None = None,
    device: str | None = None,
    advance: Callable[[int], object] = lambda count: None,
) -> dict[str, Counter[str]]:
    """For each export, what was stored and what was left out. `model` gives z; None keeps the database's."""
    report = {}
    with database.transaction(path) as connection:
        for export in exports:
            counts: Counter[str] = Counter({"conversations stored": 0})
            for conversation in read_conversations(export, encoding, counts):
                _store(connection, conversation, counts)
            report[str(export)] = Counter(
                {what: n for what, n in counts.items() if n or what == "conversations stored"}
            )
        name = model or database.z_encoder(connection) or DEFAULT_ENCODER
        database.set_z_encoder(connection, name)
        _add_coordinates(connection, name, device, advance)
    return report


def read_conversations(export: Path, encoding: str, counts: Counter[str]) -> Iterator[Conversation]:
    """Pruned conversations that have a message left."""
    for conversation in _unpruned(export, encoding, counts):
        try:
            pruned = prune(conversation, counts)
        except InputError as error:
            raise InputError(f"{export}: {error}") from error
        if pruned.messages:
            yield pruned
        else:
            counts["left out: conversations with no dialogue"] += 1


def _unpruned(export: Path, encoding: str, counts: Counter[str]) -> Iterator[Conversation]:
    known, unknown = 0, None
    # The rows of one conversation may lie anywhere in a file, so they wait in a temporary database on disk.
    with closing(sqlite3.connect("")) as waiting:
        waiting.execute(
            "CREATE TABLE rows (conversation, source, names_parent, id, parent, role, text, time, left_out)"
        )
        for row in export_rows(export, encoding):
            try:
                if (name := flat_conversation_id(row)) is not None:
                    source = "openassistant" if row.has("message_tree_id") else "rows"
                    values = (name, source, row.has("parent_id"), *astuple(flat_message(row)))
                    waiting.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
                    known += 1
                    continue
                conversation = conversation_of(row)
            except InputError as error:
                raise row.error(str(error)) from error
            if conversation is None:
                unknown = unknown or row
                counts["left out: entries that are no conversation"] += 1
            else:
                known += 1
                yield conversation
        flat = waiting.execute("SELECT * FROM rows ORDER BY conversation, rowid")
        for name, group in groupby(flat, lambda row: row[0]):
            rows = list(group)
            messages = [Message(*row[3:]) for row in rows]
            if not any(row[2] for row in rows):  # no parent column, so each message answers the one before
                for before, message in pairwise(messages):
                    message.parent = before.id
            yield Conversation(name, rows[0][1], messages)
    if not known:
        found = f"Fields found: {', '.join(list(unknown.fields)[:12])}." if unknown else "It is empty."
        raise InputError(
            f"{export} is no known chat export. {found} Give a ChatGPT, Claude, OpenAssistant, ShareGPT or OpenAI "
            "messages export, or rows with conversation_id, message_id, parent_id and text."
        )


def _store(connection: sqlite3.Connection, new: Conversation, counts: Counter[str]) -> None:
    old = database.fetch(connection, new.id)
    if old is not None and not _is_version_of(old, new):
        new = replace(new, id=f"{new.id}-{content_id(new.messages)}")
        old = database.fetch(connection, new.id)
        counts["conversations given a longer id, since another has theirs"] += old is None
    if old is not None and (old.messages, old.title) == (new.messages, new.title):
        counts["conversations stored already"] += 1
    elif old is not None and _is_older(new, old):
        counts["left out: older versions of stored conversations"] += 1
    else:
        database.put(connection, new)
        counts["conversations stored" if old is None else "conversations updated"] += 1
        counts["messages stored"] += len(new.messages)


def _said(conversation: Conversation) -> set[tuple[str, str]]:
    return {(message.id, message.text) for message in conversation.messages}


def _is_version_of(old: Conversation, new: Conversation) -> bool:
    if old.source != new.source or new.source in _UNIQUE_IDS:
        return old.source == new.source
    before, after = _said(old), _said(new)
    return bool(before & after) if new.source == "rows" else before <= after or after <= before


def _is_older(new: Conversation, old: Conversation) -> bool:
    if new.updated is not None and old.updated is not None and new.updated != old.updated:
        return new.updated < old.updated
    return _said(new) < _said(old)


def _add_coordinates(
    connection: sqlite3.Connection, model: str, device: str | None, advance: Callable[[int], object]
) -> None:
    load = cache(lambda: frozen_encoder(model, device))
    waiting: list[Conversation] = []
    size, names = 0, database.lacking_coordinates(connection)
    for name in names:
        conversation = database.fetch(connection, name)
        assert conversation is not None
        waiting.append(conversation)
        size += len(conversation.messages)
        if size >= _MESSAGES_A_ROUND or name == names[-1]:
            messages = Messages(waiting)
            messages.measure_consistency(load)
            database.put_coordinates(connection, messages)
            advance(size)
            waiting, size = [], 0
