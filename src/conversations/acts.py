"""How far states agree with dialogue acts that people labelled."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from ..errors import InputError
from ..formats.chats.fields import identifier
from ..formats.tables import read_table
from .messages import Messages

_COLUMNS = ("conversation_id", "message_id", "act")
_REMEDY = "Give rows of conversation_id, message_id and act, or a conversation's id with its list of acts."
Acts = Mapping[str, list[str] | dict[str, str]]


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
