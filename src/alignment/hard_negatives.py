"""Mining, for each pair, another pair that the encoder confuses with it."""

import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock

from ..encoders.centring import centre
from ..encoders.hardware import to_device
from ..encoders.text import TextEncoder
from ..storage.atomic import atomic_file

# Pairs are compared within pools of this size, which keeps mining linear in the corpus.
POOL = 50_000
_ROWS_A_BLOCK = 512
# A candidate this close to the true translation, in either sense, is likely another true one.
_MARGIN, _PARAPHRASE = 0.1, 0.8


@torch.no_grad()
def mine_confusable(
    encoder: TextEncoder,
    tokens: Sequence[Sequence[Sequence[int]]],
    keys: np.ndarray,
    languages: Sequence[str | None] = (None, None),
) -> np.ndarray:
    """For each pair of a pool, the index of its hardest negative pair, or -1 if it has none.

    The pairs are compared on the encoder's device.
    """
    source, target = (_centred_vectors(encoder, *side) for side in zip(tokens, languages, strict=True))
    key, found = to_device(torch.from_numpy(keys), encoder.device), []
    for first in range(0, len(source), _ROWS_A_BLOCK):
        rows = slice(first, first + _ROWS_A_BLOCK)
        across = source[rows] @ target.T
        true = (source[rows] * target[rows]).sum(1, keepdim=True)
        likely_true = (across > true - _MARGIN) | (key[rows, :1] == key[:, 0]) | (key[rows, 1:] == key[:, 1])
        likely_true |= (source[rows] @ source.T > _PARAPHRASE) | (target[rows] @ target.T > _PARAPHRASE)
        cosines, hardest = across.masked_fill(likely_true, -torch.inf).max(1)
        found.append(hardest.where(cosines.isfinite(), -1))
    return torch.cat(found).cpu().numpy()


def _centred_vectors(encoder: TextEncoder, sequences: Sequence[Sequence[int]], language: str | None) -> torch.Tensor:
    starts = range(0, len(sequences), 4096)
    return centre(torch.cat([encoder(encoder.pack(sequences[first : first + 4096], language)) for first in starts]))


def computed_once(file: Path | None, mine: Callable[[], np.ndarray]) -> np.ndarray:
    """The first rank to ask mines. The other ranks, and the run when it resumes, read its result from `file`."""
    if file is None:
        return mine()
    file.parent.mkdir(exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        # It is a zip, and so checked against its CRC when it is read.
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(file) as stored:
            return stored["hard_negatives"]
        mined = mine()
        with atomic_file(file) as partial, partial.open("wb") as stream:
            np.savez(stream, allow_pickle=False, hard_negatives=mined)
        return mined
