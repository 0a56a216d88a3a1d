"""The small fitted model that turns a link's features into its log-odds.

`task=link_model` fits one to a user's gold links. `recipes/link_model.py` fits the bundled one.
"""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from ..encoders.text import SentenceEncoder
from ..errors import InputError
from ..formats.documents.document import Link
from ..storage.manifest import read_manifest, record_checksums, require_checksums, write_manifest
from ..storage.weights import load_weights, save_weights
from .features import FEATURES, NULL_FEATURES, SIZES

_USUAL_OMISSIONS, _USUAL_ONE_TO_ONE = 0.05, 0.66  # shares of the links in the dev gold sets
_USUAL_LINKS = 30  # are counted with a document's own, so that a short one stays near the usual
KIND = "link model"
WEIGHTS = Path(__file__).parent / "weights" / "link_model.safetensors"
# A run goes on with the version that it began with.
BUNDLED_WEIGHTS = {1: WEIGHTS.with_name("link_model_1.safetensors"), 2: WEIGHTS}


class Habits(NamedTuple):
    """Each is the log of a share of the document's links, over the usual share."""

    omits: float = 0.0
    keeps_sentences: float = 0.0


def habits_of(links: Sequence[Link]) -> Habits:
    """A run of null links counts once, since a missing chapter says nothing of the rest."""
    full = [link for link in links if not link.is_null]
    omissions = sum(link.is_null and not (place and links[place - 1].is_null) for place, link in enumerate(links))
    one_to_one = sum(len(link.source) == len(link.target) == 1 for link in full)
    total = len(full) + omissions + _USUAL_LINKS
    return Habits(
        omits=math.log((omissions / _USUAL_OMISSIONS + _USUAL_LINKS) / total),
        keeps_sentences=math.log((one_to_one / _USUAL_ONE_TO_ONE + _USUAL_LINKS) / total),
    )


class LinkModel(nn.Module):
    """A linear part and a small curved one over `LinkFeatures`, each weighted by the link's `LinkSizes`."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, hidden: int = 32) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(FEATURES))
        self.register_buffer("deviation", torch.ones(FEATURES))
        self.linear = nn.Linear(FEATURES, SIZES)
        self.curved = nn.Sequential(nn.Linear(FEATURES, hidden), nn.Tanh(), nn.Linear(hidden, SIZES, bias=False))
        self.null = nn.Linear(NULL_FEATURES, 1, bias=False)
        self.gap = nn.Parameter(torch.tensor([-8.0, 2.0]))  # to open one, and for each sentence in it
        self.habits = nn.Parameter(torch.zeros(len(Habits._fields)))
        self.fitted_on: dict[str, Any] | None = None  # an encoder's `identity`. The bundled weights serve any.

    def forward(self, rows: Tensor) -> Tensor:
        """The [links] log-odds of [links, FEATURES + SIZES] rows."""
        features = (rows[:, :FEATURES] - self.mean) / self.deviation
        return ((self.linear(features) + self.curved(features)) * rows[:, FEATURES:]).sum(1)

    def null_bonus(self, habits: Habits) -> Tensor:
        """What a document's habits add to the log-odds of each of its null links."""
        return self.habits @ self.habits.new_tensor(habits)

    def suits(self, encoder: SentenceEncoder) -> bool:
        return self.fitted_on is None or self.fitted_on["checksum"] == encoder.identity()["checksum"]

    def require_suited(self, *encoders: SentenceEncoder) -> None:
        """Refuse unless it suits one of them."""
        if self.fitted_on is not None and not any(map(self.suits, encoders)):
            fitted, given = (
                f"{each['name']} ({each['layers']} layers, checksum {each['checksum'][:8]})"
                for each in (self.fitted_on, encoders[0].identity())
            )
            raise InputError(
                f"The link model was fitted on the encoder {fitted}, and its weights do not suit {given}. Align with "
                "the first, or fit a link model on the second."
            )

    def save(self, folder: Path) -> None:
        save_weights(self.state_dict(), folder / WEIGHTS.name)
        write_manifest(folder, KIND, fitted_on=self.fitted_on)
        record_checksums(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """`v1` stands for the first release's weights, unless it is a folder."""
        if folder == Path("v1") and not folder.exists():
            return cls.from_file(BUNDLED_WEIGHTS[1])
        manifest = read_manifest(folder, KIND)
        require_checksums(folder, manifest)
        model = cls.from_file(folder / WEIGHTS.name)
        model.fitted_on = manifest["fitted_on"]
        return model

    @classmethod
    def from_file(cls, path: Path) -> Self:
        weights = load_weights(path)
        try:
            with torch.random.fork_rng(devices=[]):  # loading must not move a training run's random state
                model = cls(len(weights["curved.0.bias"]))
            model.load_state_dict(weights)
        except (KeyError, RuntimeError) as error:
            raise InputError(f"{path} is damaged ({str(error)[:200]}). Copy the folder again.") from error
        return model


@cache
def bundled_link_model(version: int = max(BUNDLED_WEIGHTS)) -> LinkModel:
    return LinkModel.from_file(BUNDLED_WEIGHTS[version]).requires_grad_(False)
