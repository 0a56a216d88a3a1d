"""IRCP's loss on what a message does, which its neighbours and its place tell without any label."""

import torch
from torch import Tensor, nn

from ..conversations.messages import Messages
from ..conversations.states import described_in_context
from ..datamodules.conversations import ConversationDataModule

_TEMPERATURE = 0.1


def contexts_of(data: ConversationDataModule, frozen_vectors: Tensor) -> Tensor:
    """A unit vector for each of `data.train_rows`."""
    assert data.messages is not None
    training = Messages([data.messages.conversations[number] for number in sorted(data.splits["train"])])
    described = torch.from_numpy(described_in_context(training, frozen_vectors.float().numpy()))
    return nn.functional.normalize(described - described.mean(0), dim=1)


def context_loss(vectors: Tensor, contexts: Tensor) -> Tensor:
    """By its text alone, each message must pick out the others of the batch that have a context like its own."""
    is_itself = torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
    found, wanted = ((rows @ rows.T / _TEMPERATURE).masked_fill(is_itself, -1e4) for rows in (vectors, contexts))
    return nn.functional.kl_div(found.log_softmax(1), wanted.softmax(1), reduction="batchmean")
