"""The messages of many conversations as columns, and the digests by which a model or a split knows them again."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import xxhash

from ..formats.chats.conversation import Conversation
from ..splits import key_of
from .tree import depths_of, parent_places, shape_coordinates

if TYPE_CHECKING:
    from ..encoders.text import SentenceEncoder


DEFAULT_ENCODER = "all-MiniLM-L6-v2"
AXES = ("x", "y", "z", "t")
Ids = Sequence[str | None]


def frozen_encoder(name: str, device: str | None = None) -> "SentenceEncoder":
    """In fp32, so that the labels do not depend on the machine, and without a prompt, as stored z were measured."""
    from ..encoders.hardware import choose_device
    from ..encoders.text import load_encoder

    return load_encoder(name, own_prompt=False).to(choose_device(device))


class Messages:
    """Conversation c holds the rows `starts[c]` to `starts[c + 1]`. A root's parent is -1."""

    def __init__(
        self, conversations: Sequence[Conversation], coordinates: np.ndarray | None = None, z_encoder: str | None = None
    ) -> None:
        self.conversations, self.z_encoder = conversations, z_encoder
        self.rows = [message for conversation in conversations for message in conversation.messages]
        self.texts = [message.text for message in self.rows]
        sizes = [len(conversation.messages) for conversation in conversations]
        self.starts = np.cumsum([0, *sizes])
        self.conversation = np.repeat(np.arange(len(sizes)), sizes)
        places = [parent_places(conversation.messages) for conversation in conversations]
        within = np.concatenate(places)
        self.parents = np.where(within < 0, -1, within + self.starts[self.conversation])
        self.depths = np.concatenate([depths_of(parents) for parents in places])
        if coordinates is None:
            coordinates = np.concatenate([shape_coordinates(each.messages) for each in conversations])
        self.coordinates = coordinates

    def __len__(self) -> int:
        return len(self.rows)

    def rows_of(self, conversations: Iterable[int]) -> np.ndarray:
        return np.flatnonzero(np.isin(self.conversation, list(conversations)))

    def parent_texts(self, rows: Iterable[int]) -> list[str | None]:
        return [self.texts[self.parents[row]] if self.parents[row] >= 0 else None for row in rows]

    def conversation_keys(self) -> np.ndarray:
        """Digests by which a model knows the conversations that it has seen, without holding their text."""
        return seen_keys([each.id for each in self.conversations], [self.texts[row] for row in self.starts[:-1]])

    def conversation_ids(self) -> list[str]:
        """Of each message."""
        return [each.id for each in self.conversations for _ in each.messages]

    def fingerprint(self) -> str:
        digest = xxhash.xxh3_128(
            self.parents.tobytes() + np.nan_to_num(self.coordinates).tobytes() + self.conversation_keys().tobytes()
        )
        for text in self.texts:
            digest.update(f"{text}\0".encode())
        return digest.hexdigest()

    def measure_consistency(self, load: Callable[[], "SentenceEncoder"]) -> None:
        """Fill in z where it is missing: the cosine to the parent under the frozen encoder."""
        missing = np.flatnonzero(np.isnan(self.coordinates[:, 2]))
        if not len(missing):
            return
        encoder = load()
        self.z_encoder = encoder.name
        for rows in np.array_split(missing, -(-len(missing) // 8192)):
            needed, places = np.unique(np.concatenate([rows, self.parents[rows]]), return_inverse=True)
            vectors = encoder.encode([self.texts[row] for row in needed]).numpy()
            self.coordinates[rows, 2] = _consistency(vectors, *np.split(places, 2))

    def set_consistency(self, vectors: np.ndarray) -> None:
        """As `measure_consistency`, from the frozen encoder's vectors of all messages."""
        rows = np.flatnonzero(self.parents >= 0)
        self.coordinates[rows, 2] = _consistency(vectors, rows, self.parents[rows])

    def first_replies(self) -> np.ndarray:
        """Each message's first reply, or -1."""
        replies = np.full(len(self), -1)
        answered, first = np.unique(self.parents, return_index=True)
        replies[answered[answered >= 0]] = first[answered >= 0]
        return replies


def _consistency(vectors: np.ndarray, own: np.ndarray, parents: np.ndarray) -> np.ndarray:
    units = vectors.astype(np.float64)
    units /= np.linalg.norm(units, axis=1, keepdims=True).clip(1e-12)
    return (units[own] * units[parents]).sum(1).clip(0, 1)


def seen_keys(ids: Ids, texts: Sequence[str]) -> np.ndarray:
    """A message is its text within its conversation, as "Thanks" is said in many. With no id, its text has to do."""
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
