"""The published recipe's files: writing all five, reading pairs and triplets, and splitting a dev set off those."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat

from ..errors import InputError
from ..formats.tables import naming_unused_columns, read_table
from ..splits import split_groups
from ..storage.atomic import atomic_folder
from ..storage.manifest import FORMAT_VERSIONS, write_json
from .messages import AXES, Messages
from .pairs import Pairs, PairSettings, draw_pairs, draw_triplets, require_spread

_FILE_OF_SPLIT = {"train": "train", "dev": "val", "test": "test"}
_TRIPLET = ("anchor", "positive", "negative")


def write_prepared(
    folder: Path, messages: Messages, splits: dict[str, list[int]], settings: PairSettings, seed: int
) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    pairs = {split: draw_pairs(messages, conversations, settings, rng) for split, conversations in splits.items()}
    triplets, labels = draw_triplets(pairs["train"], rng), np.concatenate([each.labels for each in pairs.values()])
    require_spread(labels, "the database, with these flags,")

    def point(row: int) -> dict[str, float]:
        return dict(zip(AXES, messages.coordinates[row].tolist(), strict=True))

    def pair_row(rows: list[int], label: float) -> dict[str, Any]:
        names = [messages.conversations[messages.conversation[row]].id for row in rows]
        metadata = {
            "conversation_id1": names[0],
            "conversation_id2": names[1],
            "same_conversation": names[0] == names[1],
        }
        metadata |= {"message_id1": messages.rows[rows[0]].id, "message_id2": messages.rows[rows[1]].id}
        texts = {"text1": messages.texts[rows[0]], "text2": messages.texts[rows[1]]}
        return {
            **texts,
            "similarity": label,
            "coordinates1": point(rows[0]),
            "coordinates2": point(rows[1]),
            "metadata": metadata,
        }

    def triplet_row(rows: list[int]) -> dict[str, Any]:
        named = dict(zip(_TRIPLET, rows, strict=True))
        return {name: messages.texts[row] for name, row in named.items()} | {
            f"{name}_coords": point(row) for name, row in named.items()
        }

    stats = {
        "format_version": FORMAT_VERSIONS["prepared pairs"],
        "conversations": len(messages.conversations),
        "messages": len(messages),
        "splits": {
            _FILE_OF_SPLIT[split]: {
                "conversations": len(splits[split]),
                "pairs": len(each.labels),
                "similarity": _spread(each.labels),
            }
            for split, each in pairs.items()
        },
        "triplets": len(triplets),
        "similarity": _spread(labels),
        "settings": asdict(settings) | {"seed": seed, "z_encoder": messages.z_encoder},
    }
    with atomic_folder(folder) as partial:
        for split, each in pairs.items():
            _write_rows(
                partial / f"{_FILE_OF_SPLIT[split]}_pairs.jsonl",
                map(pair_row, each.rows.tolist(), each.labels.tolist()),
            )
        _write_rows(partial / "train_triplets.jsonl", map(triplet_row, triplets.tolist()))
        write_json(partial / "dataset_stats.json", stats)
    return stats


def _spread(labels: np.ndarray) -> dict[str, float] | None:
    if not len(labels):
        return None
    quantiles = np.quantile(labels, [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1]).tolist()
    names = ("min", "p10", "p25", "median", "p75", "p90", "max")
    return {"mean": float(labels.mean()), "std": float(labels.std()), **dict(zip(names, quantiles, strict=True))}


def _write_rows(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


class _Point(BaseModel):
    x: FiniteFloat
    y: FiniteFloat
    z: FiniteFloat
    t: FiniteFloat


_Text = Annotated[str, Field(min_length=1)]
_OptionalPoint = Annotated[_Point | None, BeforeValidator(lambda value: value or None)]
_WITH_DECIMAL_COMMA = BeforeValidator(lambda value: value.replace(",", ".") if isinstance(value, str) else value)


class _PairRow(BaseModel):
    text1: _Text
    text2: _Text
    similarity: Annotated[float, Field(ge=-1, le=1.000001, allow_inf_nan=False), _WITH_DECIMAL_COMMA]
    coordinates1: _OptionalPoint = None
    coordinates2: _OptionalPoint = None
    metadata: Any = None


class _TripletRow(BaseModel):
    anchor: _Text
    positive: _Text
    negative: _Text
    anchor_coords: _OptionalPoint = None
    positive_coords: _OptionalPoint = None
    negative_coords: _OptionalPoint = None


_COLUMNS = (*_PairRow.model_fields, *_TripletRow.model_fields)


class PairFiles:
    """The distinct messages of some pair and triplet files. Coordinates that a file leaves out are NaN."""

    def __init__(self, encoding: str) -> None:
        self.texts: list[str] = []
        self.groups: list[str] = []  # each message's conversation, or where that is unknown, its text
        self.conversation_ids: list[str | None] = []
        self._encoding = encoding
        self._points: list[tuple[float, ...]] = []
        self._rows: dict[tuple, int] = {}

    @property
    def coordinates(self) -> np.ndarray:
        return np.array(self._points).reshape(-1, 4)

    def read(self, files: Iterable[Path], limit: int | None = None) -> tuple[Pairs, np.ndarray]:
        pairs, labels, triplets = [], [], []
        for file in files:
            count = 0
            rows = read_table(file, ("text1", "text2", "similarity"), "Name the columns so.", self._encoding)
            for count, row in enumerate(naming_unused_columns(rows, _COLUMNS), 1):
                if row.has("anchor"):
                    triplet = row.parse(_TripletRow)
                    cells = ((getattr(triplet, name), getattr(triplet, f"{name}_coords")) for name in _TRIPLET)
                    triplets.append([self._row(text, point, None) for text, point in cells])
                else:
                    pair = row.parse(_PairRow)
                    about = pair.metadata if isinstance(pair.metadata, dict) else {}
                    first, second = (
                        about.get(f"conversation_id{side}", about.get("conversation_id")) for side in (1, 2)
                    )
                    sides = (pair.text1, pair.coordinates1, first), (pair.text2, pair.coordinates2, second)
                    pairs.append([self._row(*side) for side in sides])
                    labels.append(pair.similarity)
                if count == limit:
                    break
            if not count:
                raise InputError(f"{file}: the file is empty. Leave it out, or prepare it with a share above 0.")
        found = Pairs(np.array(pairs[:limit], dtype=np.int64).reshape(-1, 2), np.array(labels[:limit]))
        return found, np.array(triplets[:limit], dtype=np.int64).reshape(-1, 3)

    def _row(self, text: str, point: _Point | None, conversation: Any) -> int:
        values = None if point is None else (point.x, point.y, point.z, point.t)
        row = self._rows.setdefault((text, values, str(conversation)), len(self.texts))
        if row == len(self.texts):
            self.texts.append(text)
            self.groups.append(text if conversation is None else f"\0{conversation}")
            self.conversation_ids.append(None if conversation is None else str(conversation))
            self._points.append(values or (math.nan,) * 4)
        return row


class PairSplit(NamedTuple):
    train: Pairs
    triplets: np.ndarray
    dev: Pairs
    left_out: int  # pairs and triplets that touch both sides


def split_off_dev(files: PairFiles, pairs: Pairs, triplets: np.ndarray, share: float, seed: int) -> PairSplit:
    """Split by conversation, or by first text where the files name none."""
    groups, (rows, labels) = np.array(files.groups, dtype=object), pairs
    held = split_groups(groups[rows[:, 0]], (1 - share, share), seed)[1]
    is_held = np.array([group in held for group in groups])
    is_named = np.array([group.startswith("\0") for group in groups])
    in_dev = is_held[rows[:, 0]] & (is_held | ~is_named)[rows[:, 1]]
    in_train = ~is_held[rows].any(1)
    held_texts = {files.texts[row] for row in np.flatnonzero(is_held)}
    clear = np.array([not held_texts & {files.texts[row] for row in triplet} for triplet in triplets], dtype=bool)
    train, dev = (Pairs(rows[chosen], labels[chosen]) for chosen in (in_train, in_dev))
    return PairSplit(train, triplets[clear], dev, int((~in_dev & ~in_train).sum() + (~clear).sum()))
