"""A conversation as a tree of messages: pruning it, and the coordinates that its shape and times give."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..formats.chats.conversation import Conversation, Message

ORPHANS = "messages whose parent is missing, kept as roots"


def breadth_first(parents: list[int]) -> list[int]:
    """Parents before children, siblings in file order. A root's parent is -1. Nodes on a cycle are never reached."""
    children = defaultdict(list)
    for node, parent in enumerate(parents):
        children[parent].append(node)
    order = list(children[-1])
    for node in order:
        order += children[node]
    return order


def parent_places(messages: list[Message]) -> list[int]:
    places = {message.id: place for place, message in enumerate(messages)}
    return [-1 if message.parent is None else places.get(message.parent, -1) for message in messages]


def prune(conversation: Conversation, counts: Counter[str]) -> Conversation:
    """Remove what is not dialogue, and attach its children to the nearest kept ancestor."""
    distinct: dict[str, Message] = {}
    for message in conversation.messages:
        if distinct.setdefault(message.id, message) != message:
            raise InputError(
                f"conversation {conversation.id!r} has two messages with the id {message.id!r}. Give each its own."
            )
    messages = list(distinct.values())
    counts["left out: repeated rows"] += len(conversation.messages) - len(messages)
    parents = parent_places(messages)
    order = breadth_first(parents)
    if len(order) < len(messages):
        caught = messages[min(set(range(len(messages))) - set(order))].id
        raise InputError(
            f"conversation {conversation.id!r} has a parent cycle at or above message {caught!r}. Correct its parent."
        )
    nearest_kept: dict[int, str | None] = {-1: None}
    kept: dict[int, Message] = {}
    missing_above: dict[int, str | None] = {}
    for node in order:
        message, above = messages[node], nearest_kept[parents[node]]
        missing_above[node] = message.parent if parents[node] < 0 else missing_above[parents[node]]
        reason = message.left_out or (None if message.text.strip() else "empty")
        if reason:
            counts[f"left out: {reason} messages"] += 1
        else:
            kept[node] = replace(message, parent=above)
        nearest_kept[node] = above if reason else message.id
    missing = {each.id: lost for node, each in kept.items() if each.parent is None and (lost := missing_above[node])}
    counts[ORPHANS] += len(missing)
    missing |= {each.id: lost for each in kept.values() if (lost := conversation.missing_parents.get(each.id))}
    return replace(conversation, messages=[kept[node] for node in sorted(kept)], missing_parents=missing)


def depths_of(parents: list[int]) -> list[int]:
    depths = [0] * len(parents)
    for node in breadth_first(parents):
        depths[node] = depths[parents[node]] + 1 if parents[node] >= 0 else 0
    return depths


def shape_coordinates(messages: list[Message]) -> np.ndarray:
    """[messages, 4]: x, y and t of a pruned conversation. z is 1 for a root, and NaN until an encoder gives it."""
    parents = parent_places(messages)
    order = breadth_first(parents)
    known = [message.time for message in messages if message.time is not None]
    times = np.zeros(len(messages))
    for rank, node in enumerate(order):
        own, earliest = messages[node].time, times[parents[node]] if parents[node] >= 0 else min(known, default=0.0)
        times[node] = rank if not known else earliest if own is None else max(own, earliest)
    siblings = defaultdict(list)
    for node, parent in enumerate(parents):
        siblings[parent].append(node)
    coordinates = np.zeros((len(messages), 4))
    for parent, nodes in siblings.items():
        if parent >= 0 and len(nodes) > 1:
            stamps = [times[node] if messages[node].time is None else messages[node].time for node in nodes]
            coordinates[np.array(nodes)[np.argsort(np.array(stamps), kind="stable")], 1] = np.linspace(0, 1, len(nodes))
    depths = np.array(depths_of(parents))
    coordinates[:, 0] = depths / max(depths.max(), 1)
    coordinates[:, 2] = np.where(np.array(parents) < 0, 1.0, np.nan)
    coordinates[:, 3] = (times - times.min()) / (np.ptp(times) or 1)
    return coordinates
