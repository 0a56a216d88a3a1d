"""The first stage: each side of a document is encoded once, to a vector for each sentence and for each token."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..encoders.centring import centre
from ..encoders.hardware import has_native_bf16
from ..encoders.text import SentenceEncoder

# Words match best across languages in the middle of a deep model.
TOKEN_LAYER = 8
MAX_TOKENS = 512
FEWEST_FOR_A_MEAN = 8
_SENTENCES_A_BATCH = 1024


@dataclass
class Side:
    texts: list[str]
    vectors: Tensor  # [sentences, dimension], as the encoder gives them
    tokens: Tensor  # [tokens, width], in 16 bits, since a book has a million of them
    starts: np.ndarray  # where each sentence's tokens begin, then their number
    cut: int = 0  # sentences of which the encoder saw only the beginning
    paragraphs: np.ndarray | None = None  # the number of each sentence's paragraph
    precision: torch.dtype = torch.float32  # in which its tokens are compared

    def __len__(self) -> int:
        return len(self.texts)

    def select(self, rows: Sequence[int]) -> "Side":
        """These sentences, in this order, without encoding them again."""
        tokens = [self.tokens[self.starts[row] : self.starts[row + 1]] for row in rows]
        starts = np.cumsum([0, *map(len, tokens)])
        texts, paragraphs = (
            [self.texts[row] for row in rows],
            None if self.paragraphs is None else self.paragraphs[list(rows)],
        )
        return Side(texts, self.vectors[list(rows)], torch.cat(tokens), starts, 0, paragraphs, self.precision)


class EmbeddedPair(NamedTuple):
    """A source and a target, with the [sentences, dimension] centred unit vectors of each."""

    sides: tuple[Side, Side]
    units: tuple[Tensor, Tensor]

    @classmethod
    def of(
        cls, source: Side, target: Side, means: tuple[Tensor | None, Tensor | None] = (None, None)
    ) -> "EmbeddedPair":
        """A side without a mean is centred on its own."""
        return cls((source, target), (unit_vectors(source.vectors, means[0]), unit_vectors(target.vectors, means[1])))

    def select(self, source: list[int], target: list[int]) -> "EmbeddedPair":
        """These sentences, still centred on the whole document."""
        if [source, target] == [list(range(len(side))) for side in self.sides]:
            return self
        sides = self.sides[0].select(source), self.sides[1].select(target)
        return EmbeddedPair(sides, (self.units[0][source], self.units[1][target]))


class _Sentence(NamedTuple):
    ids: list[int]
    side: Side
    row: int
    own_tokens: slice
    unpooled: int


def token_layer(encoder: SentenceEncoder) -> int:
    return min(TOKEN_LAYER, encoder.layers)


def embed_sides(
    encoder: SentenceEncoder,
    sides: Sequence[tuple[list[str], str]],
    advance: Callable[[float], object] = lambda count: None,
) -> list[Side]:
    """Encode (sentences, language) sides, which share batches. `advance` hears of the sentences done."""
    limit, layer = min(MAX_TOKENS, encoder.capacity), token_layer(encoder)
    # The states of an encoder that ran in bf16 are no finer than their products in bf16, which are far quicker.
    is_rough = has_native_bf16("cpu") and any(each.dtype == torch.bfloat16 for each in encoder.parameters())
    precision = torch.bfloat16 if is_rough else torch.float32
    embedded: list[Side] = []
    queue: list[_Sentence] = []
    for texts, language in sides:
        sequences, own = encoder.tokenizer(texts, language, limit), encoder.tokenizer.own_tokens(language)
        # A tokenizer that adds no special token may give none at all.
        sequences = [sequence or [encoder.tokenizer.pad_id] for sequence in sequences]
        parts = [own if sequence[own] else slice(0, 1) for sequence in sequences]
        starts = np.cumsum([0, *(len(sequence[part]) for sequence, part in zip(sequences, parts, strict=True))])
        tokens = torch.empty(int(starts[-1]), encoder.token_width, dtype=torch.bfloat16)
        cut = sum(len(sequence) == limit for sequence in sequences)
        embedded.append(Side(texts, torch.empty(len(texts), encoder.dimension), tokens, starts, cut, None, precision))
        unpooled = encoder.unpooled_tokens(language)
        queue += [_Sentence(ids, embedded[-1], row, parts[row], unpooled) for row, ids in enumerate(sequences)]
    queue.sort(key=lambda sentence: -len(sentence.ids))
    mean_length = sum(len(each.ids) for each in queue) / max(len(queue), 1)
    for first in range(0, len(queue), _SENTENCES_A_BATCH):
        batch = queue[first : first + _SENTENCES_A_BATCH]
        encoded = encoder.encode_tokens([each.ids for each in batch], layer, [each.unpooled for each in batch])
        for index, vector, states in encoded:
            ids, side, row, part, _ = batch[index]
            side.vectors[row] = vector
            side.tokens[side.starts[row] : side.starts[row + 1]] = states[part]
            advance(len(ids) / mean_length)  # the longest come first, which would overstate the time left
    return embedded


def embed_pairs(
    encoder: SentenceEncoder,
    sides: Sequence[tuple[list[str], str]],
    means: Mapping[str, Tensor | None],
    advance: Callable[[float], object] = lambda count: None,
) -> list[EmbeddedPair]:
    """`sides` are each document's source and then its target. A language without a mean is centred on its side."""
    embedded = embed_sides(encoder, sides, advance)
    of_sides = [means.get(language) for _, language in sides]
    return [
        EmbeddedPair.of(embedded[source], embedded[source + 1], (of_sides[source], of_sides[source + 1]))
        for source in range(0, len(sides), 2)
    ]


def document_mean(vectors: Tensor) -> Tensor:
    """The mean, drawn toward zero for a handful of sentences, whose own mean is mostly their meaning."""
    return vectors.sum(0) / max(len(vectors), FEWEST_FOR_A_MEAN)


def unit_vectors(vectors: Tensor, mean: Tensor | None) -> Tensor:
    """Centre on `mean`, or else on the document."""
    return centre(vectors, document_mean(vectors) if mean is None else mean)
