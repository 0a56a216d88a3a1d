"""Files of weights, with damage reported as bad input."""

import pickle
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
import xxhash
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from ..errors import InputError
from .migrations import make_checkpoint_current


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


def checksum_of(weights: Iterable[Tensor], settings: str = "") -> str:
    digest = xxhash.xxh3_128(settings.encode())
    for weight in weights:
        digest.update(weight.detach().cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def read_checkpoint(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint. A run keeps its own in checkpoints/.")
    try:
        _verify_checksums(path)
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, ValueError, pickle.UnpicklingError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged, or holds more than weights. Restore it, or remove it.") from error
    if not isinstance(checkpoint, dict) or "state_dict" not in checkpoint:
        raise InputError(f"{path} is no checkpoint of a run. Name one, or a model folder.")
    make_checkpoint_current(checkpoint)
    return checkpoint


def _verify_checksums(path: Path) -> None:
    """A checkpoint is a zip in which torch stores the CRC-32 of each tensor, though it never checks them."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.CRC:  # torch can be told to store none
                with archive.open(member) as stream:  # raises at the end of a member that differs
                    while stream.read(1 << 24):
                        pass


def names_a_checkpoint(path: Path) -> bool:
    return path.suffix == ".ckpt" or path.is_file()
