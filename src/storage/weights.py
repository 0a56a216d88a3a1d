"""Files of weights, with damage reported as bad input."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from ..errors import InputError


def save_weights(weights: Mapping[str, Tensor], path: Path) -> None:
    # Python does the writing, so that a full disk is an OSError like any other.
    path.write_bytes(save({name: value.detach().cpu().contiguous() for name, value in weights.items()}))


def load_weights(path: Path) -> dict[str, Tensor]:
    """The file is read, not mapped, so it may be moved while its weights are in use."""
    try:
        weights = load(path.read_bytes())
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} is missing or damaged ({error}). Copy the folder again.") from error
    require_finite(weights.items(), path)
    return weights


def require_finite(weights: Iterable[tuple[str, Tensor]], source: object) -> None:
    for name, value in weights:
        # The extremes show NaN and infinity without a mask as large as the tensor.
        if value.is_floating_point() and value.numel() and not all(end.isfinite() for end in value.aminmax()):
            raise InputError(f"{source} is damaged: {name} holds NaN or infinity. Copy the folder again.")
