"""Reading and writing checkpoints, so that each is whole."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from ..errors import InputError, RunError
from ..storage.atomic import atomic_file


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        _verify_checksums(path)
        return torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, ValueError, pickle.UnpicklingError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged, or holds more than weights. Restore it, or remove it.") from error


def _verify_checksums(path: Path) -> None:
    """A checkpoint is a zip in which torch stores the CRC-32 of each tensor, though it never checks them."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.CRC:  # torch can be told to store none
                with archive.open(member) as stream:  # raises at the end of a member that differs
                    while stream.read(1 << 24):
                        pass


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own writes to the system's temporary folder, and a move from there need not be atomic."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        try:
            with atomic_file(Path(path)) as partial, partial.open("wb") as stream:
                torch.save(checkpoint, stream)
        except (OSError, RuntimeError) as error:
            cause = error.__context__ if isinstance(error.__context__, OSError) else error
            raise RunError(f"{path} could not be written ({cause}). Free some space, then resume the run.") from error

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        return read_checkpoint(Path(path))
