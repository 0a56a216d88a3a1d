"""The one pooling function of training, evaluation and export, and centring."""

from torch import Tensor, nn

POOLING_MODES = ("mean", "cls", "max")


def pool(hidden: Tensor, real: Tensor, mode: str) -> Tensor:
    """[sequences, width, size] token states to fp32 [sequences, size] vectors. `real` is False on padding."""
    if mode == "cls":
        return hidden[:, 0].float()
    if mode == "max":
        return hidden.float().masked_fill(~real[..., None], float("-inf")).amax(1)
    return (hidden.float() * real[..., None]).sum(1) / real.sum(1, keepdim=True)


def centre(vectors: Tensor, mean: Tensor | None = None) -> Tensor:
    """Subtract `mean`, by default the rows' own, and scale each row to unit length."""
    return nn.functional.normalize(vectors - (vectors.mean(0) if mean is None else mean), dim=-1)
