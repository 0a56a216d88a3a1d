"""Learning from a teacher's vectors."""

import torch
from torch import Tensor, nn
from torch.nn.functional import kl_div, normalize

from .contract import in_fp32

# Softer than InfoNCE's, so that the teacher's ranking of the wrong neighbours counts too.
_TEMPERATURE = 0.1


class VectorDistillation(nn.Module):
    """One less the cosine between a text's vector and the teacher's, after Reimers and Gurevych (2020).

    >>> VectorDistillation()(torch.tensor([[2.0, 0.0]]), torch.tensor([[0.0, 1.0]])).item()
    1.0
    """

    @in_fp32
    def forward(self, student: Tensor, teacher: Tensor) -> Tensor:
        """Both are [texts, size]."""
        return 1 - torch.cosine_similarity(student, teacher).mean()


class SimilarityDistillation(nn.Module):
    """Each text must rank the batch's other texts as the teacher does, by the divergence of their softmaxes.

    >>> round(SimilarityDistillation()(torch.eye(3), torch.eye(3, 5)).item(), 4)
    0.0
    """

    @in_fp32
    def forward(self, student: Tensor, teacher: Tensor) -> Tensor:
        """Both have a row for each text. Their sizes may differ."""
        return kl_div(_neighbours(student), _neighbours(teacher), reduction="batchmean", log_target=True)


def _neighbours(vectors: Tensor) -> Tensor:
    """The [texts, texts] log probabilities of each text's neighbours. A text is not its own."""
    units, itself = normalize(vectors, dim=1), torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
    return (units @ units.T / _TEMPERATURE).masked_fill(itself, -1e4).log_softmax(1)
