"""Jisr's training on pairs that are made to look like a free translation, with losses on single tokens.

On clean sentence pairs a trained encoder has almost no loss left. What it still gets wrong is where one long sentence
ends among several short ones, and there the aligner needs each token to match in its own clause, and nowhere else.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from nearkin.datamodules import ParallelDataModule
from nearkin.encoders.centring import centre
from nearkin.encoders.text.chunks import TokenBatch
from nearkin.losses import Pairs, TokenMatchLoss
from nearkin.tasks import JisrTask

MOST_LEFT_OUT = 0.5  # of a sentence
SENTENCES_JOINED = (1, 2, 2, 3)
SHARE_JOINED_IN_SOURCE = 0.75  # of the batches: Arabic has the longer sentences
SENTENCE_WEIGHT, SENTENCE_TEMPERATURE = 0.5, 0.05
WORD_WEIGHT, WORD_TEMPERATURE = 0.3, 0.07


@dataclass
class FreeBatch:
    tokens: TokenBatch
    rows: list[Tensor]  # for each side: the rows of its sentences' own tokens among the token states
    owners: list[Tensor]  # for each side: the pair of each of those tokens
    related: Tensor  # [pairs, pairs]


class FreePairs(ParallelDataModule):
    """Takes the rows in the order of the file, so that neighbours in a text are each other's negatives."""

    def connect(self, encoder):
        super().connect(encoder)
        self.commas = [encoder.tokenizer([f"a{comma}"])[0][-2] for comma in "،,"]

    def batch_at(self, index, rank=0, ranks=1):
        chance = np.random.default_rng([self.seed, index])
        rows = self._rows[(index * self.batch_size + np.arange(self.batch_size)) % self.train_size]
        joined_side, sequences, places = int(chance.random() > SHARE_JOINED_IN_SOURCE), [], ([], [])
        for side, waiting in enumerate(self._tokens_of(rows)):
            while waiting:
                count = chance.choice(SENTENCES_JOINED) if side == joined_side else 1
                taken, waiting = waiting[:count], waiting[count:]
                sequence = taken[0][:1]
                for number, (_, *words, stop, _) in enumerate(taken, start=1):
                    clause = [*_shortened(words, chance), stop if number == len(taken) else self.commas[side]]
                    places[side].append((len(sequences), len(sequence) + np.arange(len(clause))))
                    sequence += clause
                sequences.append([*sequence, taken[0][-1]])
        tokens, keys = self._pack(sequences), torch.from_numpy(self._corpus.keys[rows])
        first_rows = tokens.first_rows()
        return FreeBatch(
            tokens,
            [torch.from_numpy(np.concatenate([first_rows[index] + own for index, own in side])) for side in places],
            [torch.repeat_interleave(torch.tensor([len(own) for _, own in side])) for side in places],
            (keys[:, None] == keys).any(2),
        )


def _shortened(words, chance):
    left_out = int(len(words) * chance.uniform(0, MOST_LEFT_OUT))
    first = chance.integers(len(words) - left_out + 1)
    return words[:first] + words[first + left_out :]


class FreeJisr(JisrTask):
    """Jisr's two losses on each clause, and two more on its tokens. It trains on one device."""

    def training_step(self, batch, index):
        _, states = self.encoder.with_tokens(batch.tokens, self.token_layer)
        sides = [states[rows].float() for rows in batch.rows]
        lengths = [owners.bincount() for owners in batch.owners]
        means = [
            torch.segment_reduce(side, "mean", lengths=counts) for side, counts in zip(sides, lengths, strict=True)
        ]
        cosines, (of_sources, of_targets) = centre(sides[0]) @ centre(sides[1]).T, batch.owners
        of_tokens = {
            "loss/tokens": TokenMatchLoss(1 / self.temperature)(*sides, *lengths, batch.related),
            "loss/sentences": SENTENCE_WEIGHT / 2 * sentence_loss(cosines, of_sources, lengths[1])
            + SENTENCE_WEIGHT / 2 * sentence_loss(cosines.T, of_targets, lengths[0]),
            "loss/words": WORD_WEIGHT * word_loss(cosines, of_sources[:, None] == of_targets),
        }
        self.log_dict({name: loss.detach() for name, loss in of_tokens.items()})
        pairs = Pairs(*map(centre, means), related=batch.related, scale=self.log_scale.exp())
        return self.compute_loss(pairs) + sum(of_tokens.values())


def sentence_loss(cosines, owners, lengths):
    """Each row's token must have its best match in its own translation. `lengths` divide the columns into sentences."""
    best = torch.stack([sentence.amax(1) for sentence in cosines.split(lengths.tolist(), dim=1)], dim=1)
    return cross_entropy(best / SENTENCE_TEMPERATURE, owners)


def word_loss(cosines, in_one_pair):
    """Two tokens of a pair that choose each other must do so among all tokens, after Dou and Neubig (2021)."""
    within = cosines.detach().masked_fill(~in_one_pair, -2)
    partners, logits = within.argmax(1), cosines / WORD_TEMPERATURE
    sources = (within.argmax(0)[partners] == torch.arange(len(cosines), device=cosines.device)).nonzero()[:, 0]
    targets = partners[sources]
    return (cross_entropy(logits[sources], targets) + cross_entropy(logits.T[targets], sources)) / 2
