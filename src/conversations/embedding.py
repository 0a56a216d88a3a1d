"""Putting a model to work on a database: all vectors to Parquet, and the messages nearest to a query."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet
import torch

from ..storage.outputs import open_binary_output
from .messages import AXES, Messages
from .model import SentenceTransformerICP

_MESSAGES_A_ROUND = 2048
Advance = Callable[[int], object]


def _encoded(
    messages: Messages, model: SentenceTransformerICP, advance: Advance
) -> Iterator[tuple[range, np.ndarray, np.ndarray]]:
    for first in range(0, len(messages), _MESSAGES_A_ROUND):
        rows = range(first, min(first + _MESSAGES_A_ROUND, len(messages)))
        yield rows, *model.encode_with_coordinates(messages.texts[rows.start : rows.stop], messages.parent_texts(rows))
        advance(len(rows))


def write_embeddings(path: Path, messages: Messages, model: SentenceTransformerICP, advance: Advance) -> None:
    def table(rows: range, vectors: np.ndarray, predicted: np.ndarray) -> pyarrow.Table:
        columns: dict[str, Any] = {
            "conversation_id": [messages.conversations[messages.conversation[row]].id for row in rows]
        }
        for column, field in {"message_id": "id", "parent_id": "parent", "role": "role", "text": "text"}.items():
            columns[column] = pyarrow.array([getattr(messages.rows[row], field) for row in rows], pyarrow.string())
        columns |= dict(zip(AXES, messages.coordinates[rows].T, strict=True))
        if model.predicts_coordinates:
            columns |= {f"predicted_{axis}": values for axis, values in zip(AXES, predicted.T, strict=True)}
        return pyarrow.table(
            columns | {"vector": pyarrow.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])}
        )

    tables = (table(*part) for part in _encoded(messages, model, advance))
    first = next(tables)
    with open_binary_output(path) as stream, pyarrow.parquet.ParquetWriter(stream, first.schema) as writer:
        writer.write_table(first)
        for each in tables:
            writer.write_table(each)


def nearest_messages(
    query: str, messages: Messages, model: SentenceTransformerICP, top: int, advance: Advance
) -> list[dict[str, Any]]:
    """By the encoder's own vectors. The structure projection would favour messages that stand where a query would."""
    wanted, scores = model.encoder.encode([query]), []
    for first in range(0, len(messages), _MESSAGES_A_ROUND):
        scores.append(
            torch.cosine_similarity(model.encoder.encode(messages.texts[first : first + _MESSAGES_A_ROUND]), wanted)
        )
        advance(len(scores[-1]))
    nearest = torch.cat(scores).topk(min(top, len(messages)))
    hits = []
    for score, row in zip(nearest.values.tolist(), nearest.indices.tolist(), strict=True):
        number, message = messages.conversation[row], messages.rows[row]
        conversation = messages.conversations[number]
        hits.append(
            {
                "score": score,
                "conversation_id": conversation.id,
                "title": conversation.title,
                "message_id": message.id,
                "position": int(row - messages.starts[number]) + 1,
                "messages": len(conversation.messages),
                "depth": int(messages.depths[row]),
                "role": message.role,
                "text": message.text,
            }
        )
    return hits
