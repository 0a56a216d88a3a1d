"""IRCP's loss on what a message does, which its neighbours and its place tell without any label."""

import numpy as np
import torch
from torch import Tensor, nn

from ..conversations.messages import Messages
from ..conversations.states import without_topics
from ..datamodules.conversations import ConversationDataModule

_TEMPERATURE = 0.1
_WEIGHT_OF_NEIGHBOURS, _WEIGHT_OF_PLACE = 0.5, 0.7


def _described_in_context(messages: Messages, vectors: np.ndarray) -> np.ndarray:
    """Each message's own vector without its topic, those of its parent and its first reply, and its place."""
    own, replies = without_topics(vectors, messages.conversation), messages.first_replies()
    or_none = np.vstack([own, np.zeros_like(own[:1])])  # row -1
    place = np.column_stack([messages.coordinates[:, 0], messages.parents < 0, replies < 0])
    neighbours = _WEIGHT_OF_NEIGHBOURS * np.hstack([or_none[messages.parents], or_none[replies]])
    return np.hstack([own, neighbours, _WEIGHT_OF_PLACE * place]).astype(np.float32)


def contexts_of(data: ConversationDataModule, frozen_vectors: Tensor) -> Tensor:
    """A unit vector for each of `data.train_rows`."""
    assert data.messages is not None
    training = Messages([data.messages.conversations[number] for number in sorted(data.splits["train"])])
    described = torch.from_numpy(_described_in_context(training, frozen_vectors.float().numpy()))
    return nn.functional.normalize(described - described.mean(0), dim=1)


def context_loss(vectors: Tensor, contexts: Tensor) -> Tensor:
    """By its text alone, each message must pick out the others of the batch that have a context like its own."""
    is_itself = torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
    found, wanted = ((rows @ rows.T / _TEMPERATURE).masked_fill(is_itself, -1e4) for rows in (vectors, contexts))
    return nn.functional.kl_div(found.log_softmax(1), wanted.softmax(1), reduction="batchmean")
