"""Digests by which messages are known again: by a model that holds none of their text, and across splits.

A message is its text within its conversation, since "Thanks" is said in many. Where a file names no conversation, the
text alone has to do.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..splits import key_of

Ids = Sequence[str | None]


def seen_keys(ids: Ids, texts: Sequence[str]) -> np.ndarray:
    keys = [
        key_of(None, text) if own is None else key_of(f"{own} {text}") for own, text in zip(ids, texts, strict=True)
    ]
    return np.array(keys, dtype=np.int64)


def were_seen(ids: Ids, texts: Sequence[str], seen: np.ndarray) -> np.ndarray:
    """For each message, whether `seen` holds it or another message of its conversation.

    >>> seen = np.concatenate([seen_keys(["a"], ["Hello"]), seen_keys([None, None], ["Thanks", "Late again"])])
    >>> were_seen([*"aabbcc"], ["Hello", "Thanks", "Hello", "Thanks", "Late again", "Sorry"], seen).tolist()
    [True, True, False, False, True, True]
    """
    speakers = defaultdict(set)
    for own, text in zip(ids, texts, strict=True):
        speakers[text].add(own)
    is_telling = np.array([len(speakers[text] - {None}) <= 1 for text in texts])
    known = np.isin(seen_keys(ids, texts), seen) | (is_telling & np.isin(seen_keys([None] * len(texts), texts), seen))
    conversations = {own for own, is_known in zip(ids, known, strict=True) if is_known} - {None}
    return known | np.array([own in conversations for own in ids])


def leak_keys(ids: Ids, texts: Sequence[str], are_scored: bool) -> np.ndarray:
    """[messages, 2]. A training and a scored message share one if their texts agree, unless their ids differ."""
    keys = [
        (key_of("trained without an id", text), key_of("scored without an id", text))
        if own is None
        else (key_of(own, text), key_of("trained without an id" if are_scored else "scored without an id", text))
        for own, text in zip(ids, texts, strict=True)
    ]
    return np.array(keys, dtype=np.int64).reshape(-1, 2)
