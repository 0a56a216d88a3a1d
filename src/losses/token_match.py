"""InfoNCE on how well the tokens of two sentences match."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding_bag, normalize

from .contract import in_fp32

_PAIRS_A_BLOCK = 64
_COSINES_A_BLOCK = 1 << 22


class TokenMatchLoss(nn.Module):
    """Each sentence must pick its translation by the mean of its tokens' best cosines there, and the other way round.

    This is the late interaction of ColBERT (Khattab and Zaharia, 2020), by default on tokens centred for each side. The
    aligner scores links in the same way. Memory grows in step with the tokens, and time with their square.

    >>> tokens, lengths = torch.eye(4), torch.tensor([3, 1])
    >>> round(TokenMatchLoss()(tokens, tokens, lengths, lengths).item(), 4)
    0.0
    """

    def __init__(self, scale: float = 20.0, centre: bool = True) -> None:
        super().__init__()
        self.scale, self.centre = scale, centre

    @in_fp32
    def forward(
        self,
        sources: Tensor,
        targets: Tensor,
        source_lengths: Tensor,
        target_lengths: Tensor,
        related: Tensor | None = None,
    ) -> Tensor:
        """
        Args:
            sources, targets: [tokens, width]: the tokens of all sentences, end to end.
            source_lengths, target_lengths: [pairs]: each sentence's number of tokens, which is at least 1.
            related: [pairs, pairs]. True at [i, j] takes pair j out of pair i's negatives.
        """
        source_owners, target_owners = _owners(source_lengths, len(sources)), _owners(target_lengths, len(targets))
        sources, targets = (
            normalize(tokens - tokens.mean(0) if self.centre else tokens, dim=1) for tokens in (sources, targets)
        )
        pairs = len(source_lengths)
        in_targets = _BestInEach.apply(sources, targets, target_owners, pairs)
        in_sources = _BestInEach.apply(targets, sources, source_owners, pairs)
        of_sources = _mean_by_sentence(in_targets, source_owners, source_lengths)
        of_targets = _mean_by_sentence(in_sources, target_owners, target_lengths)
        logits = self.scale * (of_sources + of_targets.T) / 2
        own = torch.arange(pairs, device=logits.device)
        if related is not None:
            logits = logits.masked_fill(related & (own[:, None] != own), -torch.inf)
        return (cross_entropy(logits, own) + cross_entropy(logits.T, own)) / 2

    def in_blocks(self, sources: Tensor, targets: Tensor, lengths: Tensor, ends: np.ndarray, related: Tensor) -> Tensor:
        """The mean over blocks of a large batch, so that the cost grows with the batch and not its square.

        `lengths` is [pairs, 2], and `ends` holds its [pairs + 1, 2] running sums.
        """
        losses = []
        for pairs in np.array_split(np.arange(len(lengths)), -(-len(lengths) // _PAIRS_A_BLOCK)):
            block, (first, last) = slice(pairs[0], pairs[-1] + 1), ends[[pairs[0], pairs[-1] + 1]]
            tokens = sources[first[0] : last[0]], targets[first[1] : last[1]]
            losses.append(self(*tokens, *lengths[block].unbind(1), related[block, block]))
        return torch.stack(losses).mean()


def _owners(lengths: Tensor, tokens: int) -> Tensor:
    """[tokens]: the sentence of each. Nothing here waits for the device."""
    return (torch.arange(tokens, device=lengths.device)[:, None] >= lengths.cumsum(0)).sum(1)


class _BestInEach(torch.autograd.Function):
    """[tokens, sentences]: each token's highest cosine among the `others` of each sentence.

    Only the best match has a gradient, so its place is kept, and the cosines are dropped block by block.
    """

    @staticmethod
    def forward(context: Any, tokens: Tensor, others: Tensor, owners: Tensor, sentences: int) -> Tensor:
        best, places = [], []
        rows = torch.arange(len(others), dtype=tokens.dtype, device=tokens.device)[:, None]
        for block in tokens.split(max(_COSINES_A_BLOCK // len(others), 1)):
            cosines = others @ block.T
            best.append(_highest(cosines, owners, sentences))
            is_best = cosines.eq_(best[-1].index_select(0, owners))
            places.append(_highest(is_best.mul_(rows), owners, sentences))
        context.save_for_backward(tokens, others, torch.cat(places, 1).T.long().contiguous())
        return torch.cat(best, 1).T

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        tokens, others, places = context.saved_tensors
        gradient = gradient.contiguous()
        of_tokens = embedding_bag(places, others, mode="sum", per_sample_weights=gradient)
        # The same sums the other way round. Sorted, since adding into rows has no fixed order on a GPU.
        matched, order = places.flatten().sort(stable=True)
        firsts = torch.searchsorted(matched, torch.arange(len(others), device=matched.device))
        weights = gradient.flatten().index_select(0, order)
        of_others = embedding_bag(order // places.shape[1], tokens, firsts, mode="sum", per_sample_weights=weights)
        return of_tokens, of_others, None, None


def _highest(values: Tensor, owners: Tensor, sentences: int) -> Tensor:
    """[sentences, columns]: each column's highest value among the rows of each sentence."""
    lowest = values.new_full((sentences, values.shape[1]), -2.0)
    return lowest.scatter_reduce_(0, owners[:, None].expand_as(values), values, "amax")


def _mean_by_sentence(rows: Tensor, owners: Tensor, lengths: Tensor) -> Tensor:
    is_own = torch.arange(len(lengths), device=owners.device)[:, None] == owners
    return is_own.to(rows.dtype) @ rows / lengths[:, None]
