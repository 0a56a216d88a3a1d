"""Which columns of a table hold texts and which labels, and splitting off a dev set that shares no text."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, depth_first_order

from ..formats.documents.sentence_pairs import sentence_key
from ..formats.tables import Cell, as_number
from ..splits import key_of, split_groups, stratified_sample

Rows = Sequence[Sequence[Cell]]
_DEV_SHARE = 0.1
# A column names classes if its values repeat this often on average, and those that are texts are this short.
_ROWS_A_CLASS, _CHARACTERS_A_CLASS = 3, 60
_BINS_OF_SCORES = 10
_MOST_CATEGORIES, _ROWS_A_CATEGORY = 20, 10
_SHARE_OF_KNOWN_LABELS = 0.9
_MOST_GRADES = 11  # as from 0 to 10
_LARGEST_GROUP = 0.25  # of all rows


def ends_in_labels(rows: Rows) -> bool:
    return len(rows[0]) > 1 and _are_labels([row[-1] for row in rows])


def text_columns(train: Rows, scored: Rows, last_is_label: bool) -> list[int]:
    """The places of the columns whose cells no two splits may share. Labels and categories recur by design."""
    places: list[int] = []
    for place in range(len(train[0]) - (last_is_label and len(train[0]) > 1)):
        cells = [row[place] for row in train]
        if _numbers(cells) is not None or _are_categories(cells):
            continue
        # Answers that dev and test choose among as well are labels, however long they are.
        known = set(cells)
        are_known = sum(row[place] in known for row in scored) > _SHARE_OF_KNOWN_LABELS * len(scored)
        if not (places and are_known and _repeat_as_classes(cells)):
            places.append(place)
    return places


def ends_in_groups(rows: Rows) -> bool:
    """Texts or ids can name groups. Rows that have one score or grade are not related."""
    numbers = _numbers([row[-1] for row in rows])
    return numbers is None or (len(set(numbers)) > _MOST_GRADES and all(each == int(each) for each in numbers))


def row_keys(rows: Rows, places: Sequence[int]) -> np.ndarray:
    """[rows, texts]. In a table without texts, a row has one key for all its cells."""
    if not places:
        return np.array([[key_of(*row)] for row in rows], dtype=np.int64)
    keys = [[_text_key(row[place], row) for place in places] for row in rows]
    return np.array(keys, dtype=np.int64).reshape(len(rows), len(places))


def _text_key(cell: Cell, row: Sequence[Cell]) -> int:
    if not isinstance(cell, str):
        return key_of("number", cell)
    return sentence_key(cell) if cell.strip() else key_of(*row)


def choose_dev(rows: Rows, keys: np.ndarray | None, by_label: bool, seed: int) -> Sequence[bool]:
    """Whether each row goes to dev. Without `keys`, only repeats or equal last cells stay together."""
    groups = [repr(row[:-1]) if by_label else str(row[-1]) for row in rows]
    if keys is not None:
        texts: np.ndarray = np.unique(keys, return_inverse=True)[1].reshape(keys.shape)
        edges = np.repeat(texts[:, 0], texts.shape[1]), texts.ravel()
        graph = coo_array((np.ones(texts.size), edges), shape=(texts.max() + 1,) * 2).tocsr()
        linked = connected_components(graph, directed=False)[1][texts[:, 0]]
        sizes = np.bincount(linked)
        if sizes.max() > _LARGEST_GROUP * len(rows) and len(np.unique(texts[linked == sizes.argmax(), 0])) > 2:
            start = np.random.default_rng(seed).choice(texts[linked == sizes.argmax(), 0])
            return _corner_of(texts, depth_first_order(graph, start, directed=False, return_predecessors=False))
        lowest = np.full(len(sizes), np.iinfo(np.int64).max)  # a name that the order of the rows does not change
        np.minimum.at(lowest, linked, keys.min(1))
        groups = list(map(str, lowest[linked]))
    if by_label:
        held = stratified_sample(groups, _strata([row[-1] for row in rows]), _DEV_SHARE, seed)
    else:
        held = split_groups(groups, (1 - _DEV_SHARE, _DEV_SHARE), seed)[1]
    return [group in held for group in groups]


def _corner_of(texts: np.ndarray, walk: np.ndarray) -> list[bool]:
    """Where shared texts link most rows, the rows whose texts come first on a walk. They touch few of the others."""
    turn = np.full(texts.max() + 1, len(walk))
    turn[walk] = np.arange(len(walk))
    complete_at = turn[texts].max(1)
    return (complete_at <= np.quantile(complete_at, _DEV_SHARE, method="lower")).tolist()


def _are_categories(cells: list[Cell]) -> bool:
    """Such as a genre, a language, or one instruction for all rows."""
    values = set(cells)
    are_few = len(values) <= min(_MOST_CATEGORIES, len(cells) / _ROWS_A_CATEGORY)
    return are_few and (len(values) <= 3 or all(len(str(value).split()) == 1 for value in values))


def _repeat_as_classes(cells: list[Cell]) -> bool:
    return len(set(cells)) * _ROWS_A_CLASS <= len(cells)


def _numbers(cells: list[Cell]) -> list[int | float] | None:
    """The cells as numbers, if they all are or spell one."""
    numbers = [as_number(cell) if isinstance(cell, str) else cell for cell in cells]
    return None if None in numbers else numbers  # type: ignore[return-value]


def _are_labels(cells: list[Cell]) -> bool:
    are_short = all(len(str(cell)) <= _CHARACTERS_A_CLASS for cell in cells)
    return are_short and (_repeat_as_classes(cells) or _numbers(cells) is not None)


def _strata(labels: list[Cell]) -> Sequence[Hashable]:
    """Each row's class, or for scores, its bin among some of equal size."""
    numbers = _numbers(labels)
    if numbers is None:
        return labels
    if _repeat_as_classes(labels) and all(number == int(number) for number in numbers):
        return numbers
    edges = np.quantile(numbers, np.linspace(0, 1, _BINS_OF_SCORES + 1)[1:-1])
    return edges.searchsorted(numbers).tolist()
