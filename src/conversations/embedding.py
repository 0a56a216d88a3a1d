"""Putting a model to work on a database: all its vectors to Parquet."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet

from ..formats.outputs import open_binary_output
from .messages import AXES, Messages
from .model import SentenceTransformerICP

log = logging.getLogger(__name__)

_MESSAGES_A_ROUND = 2048
Advance = Callable[[int], object]


def _encoded(
    messages: Messages, model: SentenceTransformerICP, advance: Advance
) -> Iterator[tuple[range, np.ndarray, np.ndarray | None]]:
    for first in range(0, len(messages), _MESSAGES_A_ROUND):
        rows = range(first, min(first + _MESSAGES_A_ROUND, len(messages)))
        yield rows, *model.encode_with_coordinates(messages.texts[rows.start : rows.stop], messages.parent_texts(rows))
        advance(len(rows))


def vectors_of(messages: Messages, model: SentenceTransformerICP, advance: Advance) -> np.ndarray:
    return np.concatenate([vectors for _, vectors, _ in _encoded(messages, model, advance)])


def coordinate_warning(errors: Sequence[float] | None, where: str) -> list[str]:
    """`errors` are the mean absolute errors of the coordinate head, and of guessing the mean."""
    if errors is None or errors[0] < errors[1]:
        return []
    return [
        f"The predicted coordinates are no better than a guess: on {where} their error is {errors[0]:.3f}, and "
        f"guessing the mean gives {errors[1]:.3f}. Do not rely on them."
    ]


def write_embeddings(path: Path, messages: Messages, model: SentenceTransformerICP, advance: Advance) -> None:
    predictions: list[np.ndarray] = []

    def table(rows: range, vectors: np.ndarray, predicted: np.ndarray | None) -> pyarrow.Table:
        columns: dict[str, Any] = {
            "conversation_id": [messages.conversations[messages.conversation[row]].id for row in rows]
        }
        for column, field in {"message_id": "id", "parent_id": "parent", "role": "role", "text": "text"}.items():
            columns[column] = pyarrow.array([getattr(messages.rows[row], field) for row in rows], pyarrow.string())
        columns |= dict(zip(AXES, messages.coordinates[rows].T, strict=True))
        if predicted is not None:
            predictions.append(predicted)
            columns |= {f"predicted_{axis}": values for axis, values in zip(AXES, predicted.T, strict=True)}
        columns["vector"] = pyarrow.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        times = (messages.rows[row].time for row in rows)
        columns["time"] = pyarrow.array(
            [None if time is None else round(1000 * time) for time in times], pyarrow.timestamp("ms", "UTC")
        )
        titles = [messages.conversations[messages.conversation[row]].title for row in rows]
        columns["title"] = pyarrow.array(titles, pyarrow.string())
        columns["speaker"] = pyarrow.array([messages.rows[row].speaker for row in rows], pyarrow.string())
        return pyarrow.table(columns)

    tables = (table(*part) for part in _encoded(messages, model, advance))
    first = next(tables)
    with open_binary_output(path) as stream, pyarrow.parquet.ParquetWriter(stream, first.schema) as writer:
        writer.write_table(first)
        for each in tables:
            writer.write_table(each)
    if predictions:
        true = messages.coordinates
        errors = [float(np.abs(guess - true).mean()) for guess in (np.concatenate(predictions), true.mean(0))]
        # The messages at hand may be those that the head was trained on, so its dev set has a say too.
        warnings = coordinate_warning(model.dev_coordinate_errors, "the model's dev set")
        for warning in warnings or coordinate_warning(errors, "these messages"):
            log.warning("%s", warning)
