"""The one pooling function of training, evaluation and export, and centring."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

POOLING_MODES = ("mean", "cls", "max", "lasttoken", "weightedmean", "mean_sqrt_len_tokens")


def pool(hidden: Tensor, real: Tensor, mode: str | Sequence[str]) -> Tensor:
    """[sequences, width, size] token states to fp32 [sequences, size] vectors. `real` is False on what is left out.

    The modes are those of sentence-transformers. Several are laid side by side.
    """
    if not isinstance(mode, str):
        return torch.cat([pool(hidden, real, each) for each in mode], dim=1)
    if mode == "cls":
        return _state_at(hidden, real.int().argmax(1))
    if mode == "max":
        return hidden.float().masked_fill(~real[..., None], float("-inf")).amax(1)
    weights = real
    if mode in ("lasttoken", "weightedmean"):
        weights = real * torch.arange(1, real.shape[1] + 1, device=real.device)
    if mode == "lasttoken":
        return _state_at(hidden, weights.argmax(1)) * real.any(1, keepdim=True)
    total = weights.sum(1, keepdim=True).clamp(min=1)
    return (hidden.float() * weights[..., None]).sum(1) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)


def _state_at(hidden: Tensor, positions: Tensor) -> Tensor:
    return hidden.gather(1, positions[:, None, None].expand(-1, 1, hidden.shape[2]))[:, 0].float()


def centre(vectors: Tensor, mean: Tensor | None = None) -> Tensor:
    """Subtract `mean`, by default the rows' own, and scale each row to unit length."""
    return nn.functional.normalize(vectors - (vectors.mean(0) if mean is None else mean), dim=-1)
