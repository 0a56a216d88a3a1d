"""The one pooling function of training, evaluation and export, and centring."""

from torch import Tensor, nn

POOLING_MODES = ("mean", "cls", "max")


def pool(hidden: Tensor, real: Tensor, mode: str) -> Tensor:
    """[sequences, width, size] token states to fp32 [sequences, size] vectors. `real` is False on what is left out."""
    if mode == "cls":
        first = real.int().argmax(1)
        return hidden.gather(1, first[:, None, None].expand(-1, 1, hidden.shape[2]))[:, 0].float()
    if mode == "max":
        return hidden.float().masked_fill(~real[..., None], float("-inf")).amax(1)
    return (hidden.float() * real[..., None]).sum(1) / real.sum(1, keepdim=True).clamp(min=1)


def centre(vectors: Tensor, mean: Tensor | None = None) -> Tensor:
    """Subtract `mean`, by default the rows' own, and scale each row to unit length."""
    return nn.functional.normalize(vectors - (vectors.mean(0) if mean is None else mean), dim=-1)
