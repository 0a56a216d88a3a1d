"""Storing a conversation whose id the database has already, without losing a stored message."""

import sqlite3
from collections import Counter
from dataclasses import replace

from ..formats.chats.conversation import Conversation, Message, content_id
from . import database
from .tree import ORPHANS, breadth_first, parent_places

# Elsewhere an id is often a row number, which another file uses for another conversation.
_UNIQUE_IDS = ("chatgpt", "claude", "openassistant", "librechat", "openwebui")
# Their exports may cover any range of dates, and a message may have been edited between two of them.
_CHANNELS = ("telegram", "discord", "slack")
# In place of a missing parent: the message began an export, so it follows whichever one turns out to precede it.
_BEGINS_A_PART = ""
_OLDER = "left out: older versions of stored conversations"


def store(connection: sqlite3.Connection, new: Conversation, counts: Counter[str], may_remove: bool = False) -> None:
    """With `may_remove`, a newer export of a whole conversation replaces the stored one."""
    old = database.fetch_for_joining(connection, new.id)
    if old is not None and old.source == new.source == "slack" and _are_of_two_workspaces(old, new):
        new = replace(new, id=f"{new.id}-{new.workspace}")
        old = database.fetch_for_joining(connection, new.id)
    if old is not None and _are_dated_exports_of_one(old, new) and (may_remove or old.updated != new.updated):
        older, newer = sorted((old, new), key=lambda each: each.updated or 0)
        ids = {message.id for message in newer.messages}
        lacking = [message for message in older.messages if message.id not in ids]
        if newer is new:
            fate = "removed, since" if may_remove else "kept, though"
            counts[f"stored messages {fate} a newer export lacks them"] += len(lacking)
        both = replace(newer, messages=newer.messages + ([] if may_remove else lacking))
        _put(connection, old, both, counts, is_part=newer is old and old.messages != new.messages)
        return
    if old is not None and old.source == new.source and new.source in _CHANNELS:
        joined_parts = _with_other_part(old, new)
        roots = {each.id for each in new.messages if each.parent is None and each.id in new.missing_parents}
        counts[ORPHANS] -= sum(each.id in roots and each.parent is not None for each in joined_parts.messages)
        _put(connection, old, joined_parts, counts)
        return
    joined = None if old is None else _joined(old, new)
    if old is not None and joined is None:
        old, joined = _under_a_longer_id(connection, new)
        counts["conversations given a longer id, since another has theirs"] += old is None
    if joined is not None:
        counts[ORPHANS] -= len(new.missing_parents.keys() - joined.missing_parents.keys())
    _put(connection, old, joined or new, counts, is_part=old is not None and _said(new) < _said(old))


def _put(
    connection: sqlite3.Connection,
    old: Conversation | None,
    new: Conversation,
    counts: Counter[str],
    is_part: bool = False,
) -> None:
    if old is not None and (old.messages, old.title) == (new.messages, new.title):
        counts[_OLDER if is_part else "conversations stored already"] += 1
        if new.updated != old.updated:  # or an export from between the two would pass for newer
            database.set_updated(connection, new)
        database.put_for_joining(connection, new)
        return
    database.put(connection, new)
    counts["conversations stored" if old is None else "conversations updated"] += 1
    counts["messages stored"] += len(_said(new) - (_said(old) if old else set()))


def _are_of_two_workspaces(old: Conversation, new: Conversation) -> bool:
    """Where the stored channel's workspace is not known, a message or a person in common shows it."""
    if new.workspace is None or old.workspace is not None:
        return new.workspace not in (None, old.workspace)
    before, after = (
        {mark for each in side.messages for mark in (each.id, each.speaker) if mark} for side in (old, new)
    )
    return before.isdisjoint(after)


def _with_other_part(old: Conversation, new: Conversation) -> Conversation:
    """Two exports of a channel as one. The later edit gives a text, and the export that knows it gives a parent."""
    messages: dict[str, Message] = {}
    missing: dict[str, str] = {}
    for part in (old, new):
        for message in part.messages:
            known = messages.get(message.id)
            unsure = part.missing_parents.get(message.id, None if message.parent else _BEGINS_A_PART)
            text_of = known if known and (known.edited or 0) > (message.edited or 0) else message
            if known and (message.id not in missing or unsure is not None):
                messages[message.id] = replace(text_of, parent=known.parent)
                continue
            messages[message.id] = replace(text_of, parent=message.parent)
            missing.pop(message.id, None)
            missing |= {} if unsure is None else {message.id: unsure}
    ordered = sorted(messages.values(), key=lambda message: message.time or 0.0)
    earlier: set[str] = set()
    for place, message in enumerate(ordered):
        if missing.get(message.id) in earlier:
            message.parent = missing.pop(message.id)
        elif message.id in missing:
            message.parent = ordered[place - 1].id if place else None
        earlier.add(message.id)
    return replace(new, messages=ordered, missing_parents=missing, workspace=new.workspace or old.workspace)


def _said(conversation: Conversation) -> set[tuple[str, str]]:
    return {(message.id, message.text) for message in conversation.messages}


def _are_dated_exports_of_one(old: Conversation, new: Conversation) -> bool:
    """Such an export holds the whole conversation, as it was at its time."""
    is_same = old.source == new.source and new.source in _UNIQUE_IDS
    return is_same and None not in (old.updated, new.updated)


def _under_a_longer_id(connection: sqlite3.Connection, new: Conversation) -> tuple[Conversation | None, Conversation]:
    """The stored conversation that `new` repeats or goes on with, if there is just one, and what to store."""
    renamed = replace(new, id=f"{new.id}-{content_id(new.messages)}")
    while (same := database.fetch_for_joining(connection, renamed.id)) is not None:
        if joined := _joined(same, renamed):
            return same, joined
        renamed = replace(renamed, id=f"{renamed.id}+")  # the same words, under other message ids
    namesakes = database.with_longer_ids(connection, new.id) if new.source == "rows" else []
    continued = [(old, joined) for old in namesakes if (joined := _joined(old, new))]
    return continued[0] if len(continued) == 1 else (None, renamed)


def _is_same_text(stored: Message, new: Message, source: str) -> bool:
    """These exports' ids are unique, so a text that was read otherwise is still the same message."""
    return stored.text == new.text or source in ("chatgpt", "claude")


def _joined(old: Conversation, new: Conversation) -> Conversation | None:
    """The messages of both as one tree, or None if they are two conversations."""
    before, after = ({message.id: message for message in each.messages} for each in (old, new))
    shared = before.keys() & after.keys()
    if old.source != new.source or not all(_is_same_text(before[name], after[name], new.source) for name in shared):
        return None
    missing = old.missing_parents | new.missing_parents
    answers_old = any(parent in before for parent in new.missing_parents.values())
    answers_new = any(parent in after for parent in old.missing_parents.values())
    if not (shared or answers_old or answers_new or new.source in _UNIQUE_IDS):
        return None
    about = replace(new, id=old.id, title=new.title or old.title, updated=new.updated or old.updated)
    if before.keys() <= after.keys():
        return about
    # A part of a conversation does not know what its first messages answer, so a stored message wins over its copy.
    earlier_part_first = after | before if answers_new else before | after
    messages = earlier_part_first | before
    for name, message in messages.items():
        parent = message.parent or (after[name].parent if name in after else None) or missing.get(name)
        messages[name] = replace(message, parent=parent if parent in messages else None)
    joined = list(messages.values())
    if len(breadth_first(parent_places(joined))) < len(joined):  # a cycle
        return None
    still_missing = {name: parent for name, parent in missing.items() if name in messages and not messages[name].parent}
    return replace(
        about, messages=joined, created=old.created if not answers_new else None, missing_parents=still_missing
    )
