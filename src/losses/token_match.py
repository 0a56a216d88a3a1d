"""InfoNCE on how well the tokens of two sentences match."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from .contract import in_fp32

_PAIRS_A_BLOCK = 64


class TokenMatchLoss(nn.Module):
    """Each sentence must pick its translation by the mean of its tokens' best cosines there, and the other way round.

    This is the late interaction of ColBERT (Khattab and Zaharia, 2020), by default on tokens centred for each side. The
    aligner scores links in the same way. Time and memory grow with the square of the tokens.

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
        cosines, pairs = sources @ targets.T, len(source_lengths)
        of_sources = _mean_by_sentence(_best_in_each(cosines.T, target_owners, pairs).T, source_owners, source_lengths)
        of_targets = _mean_by_sentence(_best_in_each(cosines, source_owners, pairs).T, target_owners, target_lengths)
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


def _best_in_each(cosines: Tensor, owners: Tensor, sentences: int) -> Tensor:
    """[sentences, columns]: each column's highest cosine among the rows of each sentence."""
    lowest = cosines.new_full((sentences, cosines.shape[1]), -2.0)
    return lowest.scatter_reduce(0, owners[:, None].expand_as(cosines), cosines, "amax")


def _mean_by_sentence(rows: Tensor, owners: Tensor, lengths: Tensor) -> Tensor:
    is_own = torch.arange(len(lengths), device=owners.device)[:, None] == owners
    return is_own.to(rows.dtype) @ rows / lengths[:, None]
