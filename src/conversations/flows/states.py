"""Grouping messages by what they do in a conversation, whatever they are about. No label is used."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import scipy.linalg
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from ...errors import InputError
from ..messages import Messages

_DIRECTIONS = 32
_MESSAGES_A_TOPIC = 24  # a long conversation changes its subject
_SHRINKAGE = 5.0
_WEIGHTS = (1.0, 0.8, 0.3, 0.7, 2.0)  # of a message, its parent, that one's parent, its place and its expected reply
_MOST_ROLES = 4  # more than these are people's names
_MOST_FITTED = 50_000


class States(NamedTuple):
    """They are numbered by their mean place in the conversations."""

    of_messages: np.ndarray
    distances: np.ndarray  # of each message from its state's centre


def without_topics(vectors: np.ndarray, conversations: np.ndarray) -> np.ndarray:
    """Unit vectors in the directions that vary most within a conversation, and least from one to the next."""
    within_conversation = np.arange(len(vectors)) - conversations.searchsorted(conversations)
    begins = np.flatnonzero(within_conversation % _MESSAGES_A_TOPIC == 0)
    sizes = np.diff([*begins, len(vectors)])
    topics = np.repeat(np.add.reduceat(vectors, begins) / sizes[:, None].astype(vectors.dtype), sizes, axis=0)
    between, within = (np.cov(rows.T, bias=True) for rows in (topics, vectors - topics))
    floor = (_SHRINKAGE * np.trace(between) + 0.01 * np.trace(within) + 1e-9) / len(between)
    directions = scipy.linalg.eigh(within, between + floor * np.eye(len(between)))[1][:, -_DIRECTIONS:]
    return normalize((vectors - vectors.mean(0)) @ directions.astype(vectors.dtype))


def described_by_what_came_before(messages: Messages, vectors: np.ndarray) -> np.ndarray:
    """Each message's own vector without its topic, those of the two before it, its depth, and the reply to expect.

    Nothing that comes after a message is used, or all last messages would look alike, wherever they broke off.
    """
    own, replies, parents = without_topics(vectors, messages.conversation), messages.first_replies(), messages.parents
    or_none = np.vstack([own, np.zeros_like(own[:1])])  # row -1
    grandparents = np.where(parents < 0, -1, parents[parents])
    place = np.column_stack([messages.depths / (messages.depths + max(np.median(messages.depths), 1)), parents < 0])
    known, expected = np.hstack([own, or_none[parents], place]), np.zeros_like(own)
    for rows in _rows_by_role(messages, _MOST_ROLES):
        if len(answered := rows[replies[rows] >= 0]):
            expected[rows] = (
                Ridge(3.0).fit(known[answered], own[replies[answered]]).predict(known[rows]).reshape(len(rows), -1)
            )
    parts = (own, or_none[parents], or_none[grandparents], place, expected)
    return np.hstack([weight * part for weight, part in zip(_WEIGHTS, parts, strict=True)]).astype(np.float32)


def find_states(messages: Messages, vectors: np.ndarray, count: int, seed: int = 0) -> States:
    return cluster_by_role(messages, described_by_what_came_before(messages, vectors), count, seed)


def cluster_by_role(messages: Messages, points: np.ndarray, count: int, seed: int = 0) -> States:
    """K-means within each role, which has its share of the `count` states."""
    if count > len(messages):
        raise InputError(f"--states is {count}, but there are only {len(messages)} messages. Ask for fewer.")
    states, distances = np.zeros(len(messages), np.int64), np.zeros(len(messages))
    groups, first = _rows_by_role(messages, count), 0
    for rows, share in zip(groups, _shares([len(rows) for rows in groups], count), strict=True):
        fitted_on = np.random.default_rng(seed).permutation(rows)[:_MOST_FITTED]
        to_centres = KMeans(share, n_init=6, random_state=seed).fit(points[fitted_on]).transform(points[rows])
        states[rows], distances[rows] = first + to_centres.argmin(1), to_centres.min(1)
        first += share
    states = np.unique(states, return_inverse=True)[1]  # copies of one message may leave a state empty
    mean_places = np.bincount(states, messages.coordinates[:, 0]) / np.bincount(states)
    return States(mean_places.argsort(kind="stable").argsort()[states], distances)


def _rows_by_role(messages: Messages, count: int) -> list[np.ndarray]:
    roles = np.array([message.role for message in messages.rows])
    names = Counter(roles.tolist())
    if len(names) > min(_MOST_ROLES, count):
        return [np.arange(len(roles))]
    return [np.flatnonzero(roles == name) for name in sorted(names)]


def _shares(sizes: list[int], count: int) -> list[int]:
    """Each next state goes to the role that has the most messages for each of its states."""
    shares = np.ones(len(sizes), np.int64)
    for _ in range(count - len(sizes)):
        shares[np.argmax(np.where(shares < sizes, np.array(sizes) / (shares + 0.5), 0))] += 1
    return shares.tolist()
