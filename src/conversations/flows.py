"""How conversations move between states."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from .messages import Messages
from .states import States

_TYPICAL = 4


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
