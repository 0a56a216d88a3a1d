"""The examples that each of IRCP's losses gets out of a batch of messages."""

from typing import Any

from torch import Tensor

from ..datamodules.conversations import INPUT_OF_NAME, MessageBatch
from ..losses.contract import LabelledPairs, LabelMatrix, LossInput, Pairs, Triplets, input_kind


def input_of(name: str, loss: Any) -> str:
    """A loss that declares no input is known by its name in the config, as in the first release."""
    return input_kind(loss) or INPUT_OF_NAME.get(name, LabelledPairs.kind)


def examples_for(name: str, loss: Any, vectors: Tensor, batch: MessageBatch) -> LossInput:
    """`vectors` holds the [batch, columns, size] unit vectors of `batch.messages`."""
    kind = input_of(name, loss)
    if kind in (Pairs.kind, Triplets.kind):
        return Triplets(*vectors[:, batch.triplet_columns].unbind(1))
    if kind == LabelMatrix.kind and batch.all_labels is not None and batch.all_weights is not None:
        units = vectors[:, batch.matrix_column]
        return LabelMatrix(units @ units.T, batch.all_labels, batch.all_weights, vectors=(units, units))
    first, second = vectors[:, batch.pair_columns].unbind(1)
    labels = batch.pair_is_similar if name == "contrastive" else batch.pair_labels
    assert labels is not None
    return LabelledPairs((first * second).sum(1), labels, batch.pair_is_similar, vectors=(first, second))
