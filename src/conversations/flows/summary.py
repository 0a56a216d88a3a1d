"""What states say: how conversations move between them, and how far they agree with labelled dialogue acts."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from ...errors import InputError
from ...formats.chats.conversation import identifier
from ...formats.tables import read_table
from ..messages import Messages
from .states import States

_TYPICAL = 4
_COLUMNS = ("conversation_id", "message_id", "act")
_REMEDY = "Give rows of conversation_id, message_id and act, or a conversation's id with its list of acts."
Acts = Mapping[str, list[str] | dict[str, str]]


@dataclass
class StateSummary:
    number: int
    role: str
    share: float  # of all messages
    opens: float  # the share of conversations that begin here
    ends: float  # the share of its moves that are no reply at all
    share_of_endings: float
    typical: list[str]
    goes_to: list[tuple[int, float]]  # the states of its replies, each with its share, the largest first


def summarise(messages: Messages, states: States) -> list[StateSummary]:
    of_messages, count = states.of_messages, states.of_messages.max() + 1
    is_root, is_last = messages.parents < 0, messages.first_replies() < 0
    moves = np.zeros((count, count))
    np.add.at(moves, (of_messages[messages.parents[~is_root]], of_messages[~is_root]), 1)
    summaries = []
    for number in range(count):
        rows = np.flatnonzero(of_messages == number)
        nearest_first = rows[np.argsort(states.distances[rows], kind="stable")]
        roles, endings = Counter(messages.rows[row].role for row in rows), is_last[rows].sum()
        # An ending is one more way to go on, so that a state's shares add up to 1.
        shares = moves[number] / (moves[number].sum() + endings)
        summaries.append(
            StateSummary(
                number=number,
                role=next(iter(roles)) if len(roles) == 1 else "anyone",
                share=len(rows) / len(messages),
                opens=is_root[rows].sum() / is_root.sum(),
                ends=1 - shares.sum(),
                share_of_endings=endings / is_last.sum(),
                typical=list(dict.fromkeys(messages.texts[row] for row in nearest_first[:200]))[:_TYPICAL],
                goes_to=[(int(to), float(shares[to])) for to in np.argsort(-shares, kind="stable") if shares[to]],
            )
        )
    return summaries


def read_acts(path: Path, encoding: str) -> Acts:
    """By conversation: an act for each message in order, or acts by their messages' ids."""
    acts: dict = {}
    for row in read_table(path, _COLUMNS, _REMEDY, encoding):
        name, message = identifier(row.get("conversation_id", row.get("id"))), identifier(row.get("message_id"))
        if name and isinstance(row.get("acts"), list) and name not in acts:
            acts[name] = [str(act) for act in row.get("acts")]
        elif name and message and identifier(row.get("act")) and isinstance(acts.get(name, {}), dict):
            acts.setdefault(name, {})[message] = identifier(row.get("act"))
        else:
            raise row.error(f"this row gives no act, or repeats a conversation. {_REMEDY}")
    return acts


def acts_of(messages: Messages, acts: Acts) -> list[str | None]:
    found: list[str | None] = []
    for conversation in messages.conversations:
        own = acts.get(conversation.id, {})
        if isinstance(own, list) and len(own) != len(conversation.messages):
            raise InputError(
                f"The conversation {conversation.id} has {len(conversation.messages)} messages and {len(own)} acts. "
                "Name each act's message with message_id."
            )
        found += own if isinstance(own, list) else [own.get(message.id) for message in conversation.messages]
    if not any(found):
        raise InputError("No act belongs to a message that is scored. Check the conversations' ids.")
    return found


def agreement(states: np.ndarray, acts: list[str | None]) -> float:
    """Adjusted mutual information over the labelled messages: 0 for chance, and 1 for the same groups."""
    labelled = [row for row, act in enumerate(acts) if act is not None]
    return float(adjusted_mutual_info_score([acts[row] for row in labelled], states[labelled]))
