"""Exports into the database: all of them or nothing."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from ..encoders.text.bundled import versioned
from ..errors import InputError
from ..formats.chats.conversation import Conversation
from ..formats.chats.export_files import conversation_of, export_rows
from ..formats.chats.message_rows import WaitingRows
from ..formats.chats.unread import UnreadTexts
from ..formats.paths import name_skipped
from ..formats.rows import Row
from . import database
from .merging import store
from .messages import DEFAULT_ENCODER, Messages, frozen_encoder
from .search.index import Indexer, Model
from .tree import prune

if TYPE_CHECKING:
    from ..encoders.text import SentenceEncoder


def import_exports(
    exports: Sequence[Path],
    path: Path,
    encoding: str,
    model: str | None = None,
    device: str | None = None,
    advance: Callable[[int], object] = lambda count: None,
    replace: bool = False,
    recompute: bool = False,
) -> dict[str, Counter[str]]:
    """For each export, what was stored and what was left out. `model` gives z; None keeps the database's.

    With `replace`, a newer export removes the stored messages that it lacks. With `recompute`, `model` may be another
    than the database's.
    """
    report = {}
    with database.transaction(path) as connection:
        name = versioned(model or database.z_encoder(connection) or DEFAULT_ENCODER)
        database.set_z_encoder(connection, name, recompute)
        for export in exports:
            counts: Counter[str] = Counter({"conversations stored": 0})
            for conversation in read_conversations(export, encoding, counts):
                store(connection, conversation, counts, replace)
            report[str(export)] = Counter(
                {what: n for what, n in counts.items() if n or what == "conversations stored"}
            )
        load = cache(lambda: frozen_encoder(name, device))
        _add_coordinates(connection, load, advance)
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
    known: Counter[str] = Counter()  # entries, by file
    unknown: dict[str, Row] = {}
    unread = UnreadTexts()
    with closing(WaitingRows(unread)) as waiting:
        for row in export_rows(export, encoding):
            try:
                is_message = waiting.take(row)
                conversation = None if is_message else conversation_of(row)
            except InputError as error:
                raise row.error(str(error)) from error
            if is_message or conversation is not None:
                known[row.source] += 1
            else:
                unknown.setdefault(row.source, row)
                counts["left out: entries that are no conversation"] += 1
            if conversation is not None:
                unread.check(row.fields, [conversation.title, *(each.text for each in conversation.messages)])
                yield conversation
        try:
            yield from waiting.conversations(counts)
        except InputError as error:
            raise InputError(f"{export}: {error}") from error
    unread.report(export, counts)
    if not known:
        fields = list(next(iter(unknown.values())).fields)[:12] if unknown else None
        found = "It is empty." if fields is None else f"Fields found: {', '.join(fields)}."
        raise InputError(
            f"{export} is no known chat export. {found} Give an export of ChatGPT, Claude, Telegram, Discord, Slack or "
            "another kind that `nearkin import --help` lists, or rows with conversation_id, "
            "message_id, parent_id and text."
        )
    name_skipped(export, [PurePath(file) for file in unknown if file not in known], "they hold no conversation")


def _add_coordinates(
    connection: sqlite3.Connection, load: Callable[[], "SentenceEncoder"], advance: Callable[[int], object]
) -> None:
    """The vectors that give z go into the search index too."""
    names = database.lacking_coordinates(connection)
    if not names:
        return
    indexer = Indexer(connection, Model.of(load()))
    for conversations in database.in_rounds(connection, names):
        messages = Messages(conversations)
        vectors = load().encode(messages.texts).numpy()
        messages.set_consistency(vectors)
        database.put_coordinates(connection, messages)
        indexer.add(messages, vectors)
        advance(len(messages))
