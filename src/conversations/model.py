"""`SentenceTransformerICP`: a sentence transformer with a structure projection and a coordinate head."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..encoders import text as text_encoders
from ..encoders.hardware import choose_device
from ..encoders.modes import evaluating
from ..encoders.text import KIND, SentenceEncoder, load_encoder
from ..encoders.text.bundled import versioned
from ..errors import InputError
from ..formats.python_values import as_texts
from ..storage.atomic import atomic_folder
from ..storage.manifest import MANIFEST, read_manifest, record_checksums
from ..storage.run_folder import RunFolder
from ..storage.weights import load_weights, save_weights
from .heads import Heads
from .messages import DEFAULT_ENCODER, frozen_encoder
from .pairs import WEIGHTS

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

log = logging.getLogger(__name__)

_HEADS = "heads.safetensors"
_DEFAULTS = {"model_name": DEFAULT_ENCODER, "embedding_dim": None, "freeze_encoder": False, "use_parent": False}


class SentenceTransformerICP(nn.Module):
    """A sentence transformer with two heads: one makes its cosines follow structure, and one predicts coordinates.

    Args:
        config: A mapping or an object with `model_name`, `embedding_dim`, `freeze_encoder` and `use_parent`, all
            optional. With `use_parent`, the heads also see each message's parent.

    >>> model = SentenceTransformerICP({"model_name": "all-MiniLM-L6-v2"})
    >>> model.encode(["Hello.", "Thanks."]).shape
    (2, 384)
    """

    def __init__(self, config: Any = None, *, _encoder: SentenceEncoder | None = None) -> None:
        super().__init__()
        self.config: dict[str, Any] = {
            name: config.get(name, default) if isinstance(config, Mapping) else getattr(config, name, default)
            for name, default in _DEFAULTS.items()
        }
        encoder = _encoder or text_encoders.TextEncoder(str(self.config["model_name"]))
        self.config["embedding_dim"] = self.config["embedding_dim"] or encoder.dimension
        self._adopt(encoder)
        self.heads = Heads(encoder.dimension, bool(self.config["use_parent"]))
        # What training records: the label's weights, whether the coordinate head learnt, and digests of its
        # conversations.
        self.label_weights: Sequence[float] = WEIGHTS
        self.predicts_coordinates = False
        self.dev_coordinate_errors: Sequence[float] | None = None  # of the head, and of guessing the mean
        self.seen_conversations = _seen_by(Path(encoder.name))  # a model that trains on has seen those too

    def _adopt(self, encoder: SentenceEncoder) -> None:
        if encoder.dimension != self.config["embedding_dim"]:
            raise InputError(
                f"embedding_dim is {self.config['embedding_dim']}, but the sentence transformer gives vectors of "
                f"{encoder.dimension}. Make them equal."
            )
        self.encoder: Any = encoder.requires_grad_(False) if self.config["freeze_encoder"] else encoder

    @property
    def sentence_transformer(self) -> "SentenceTransformer":
        """The encoder below the heads. It may be replaced by one with vectors of the same size."""
        return self.encoder.model

    def z_encoder(self, device: str | None = None) -> SentenceEncoder:
        """The frozen encoder that gives z where the data has none: the one that the model began as, if it is known."""
        if self.config["model_name"] is None:
            log.warning("The model began as a local folder that it does not name, so %s gives z.", DEFAULT_ENCODER)
        return frozen_encoder(self.config["model_name"] or DEFAULT_ENCODER, device)

    def __setattr__(self, name: str, value: Any) -> None:
        # nn.Module would register the module under this name, and never call a property's setter.
        if name == "sentence_transformer":
            self._adopt(text_encoders.TextEncoder(value))
            self.heads.to(self.encoder.device)
        else:
            super().__setattr__(name, value)

    def forward(self, texts: Sequence[str], parents: Sequence[str | None] | None = None) -> tuple[Tensor, Tensor]:
        """Unit vectors and coordinates, with gradients."""
        texts, parents = self._checked(texts, parents)
        distinct = {text: row for row, text in enumerate(dict.fromkeys([*texts, *filter(None, parents)]))}
        with torch.set_grad_enabled(torch.is_grad_enabled() and not self.config["freeze_encoder"]):
            vectors = nn.functional.normalize(self.encoder(list(distinct)), dim=1)
        vectors = nn.functional.pad(vectors, (0, 0, 0, 1))  # the last row stands for no parent
        return self.heads(
            vectors[[distinct[text] for text in texts]], vectors[[distinct[each] if each else -1 for each in parents]]
        )

    def encode(self, texts: str | Sequence[str], parents: str | Sequence[str | None] | None = None) -> np.ndarray:
        """Unit vectors. `parents` holds each text's parent message, or None for a root."""
        return self._encode(texts, parents)[0]

    def predict_coordinates(
        self, texts: str | Sequence[str], parents: str | Sequence[str | None] | None = None
    ) -> np.ndarray:
        """x, y, z and t of each text, from 0 to 1."""
        if not self.predicts_coordinates:
            raise InputError(
                "This model's coordinate head was never trained. Train it with task=ircp on data that has coordinates. "
                "If a loop of your own has trained it, set the model's predicts_coordinates to True."
            )
        return self._encode(texts, parents)[1]

    def encode_with_coordinates(
        self, texts: Sequence[str], parents: Sequence[str | None] | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Both in one pass. There are no coordinates if the head was never trained."""
        vectors, points = self._encode(texts, parents)
        return vectors, points if self.predicts_coordinates else None

    @torch.no_grad()
    def _encode(
        self, texts: str | Sequence[str], parents: str | Sequence[str | None] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        above = [parents] if isinstance(parents, str) else parents
        if isinstance(texts, str):
            vector, point = self._encode([texts], above)
            return vector[0], point[0]
        texts, above = self._checked(texts, above)
        vectors, points = np.empty((len(texts), self.heads.size), np.float32), np.empty((len(texts), 4), np.float32)
        with evaluating(self):
            for first in range(0, len(texts), 4096):
                some = slice(first, first + 4096)
                vectors[some], points[some] = (part.cpu().numpy() for part in self(texts[some], above[some]))
        return vectors, points

    def _checked(self, texts: Any, parents: Any) -> tuple[list[str], list[str | None]]:
        """The texts, and the parents that the heads are to see."""
        texts = as_texts(texts, "texts")
        parents = None if parents is None else as_texts(parents, "parents", allow_none=True)
        if parents is not None and len(parents) != len(texts):
            raise InputError(
                f"There are {len(texts)} texts and {len(parents)} parents. Give one parent, or None, for each."
            )
        return texts, parents if parents is not None and self.config["use_parent"] else [None] * len(texts)

    def save(self, folder: str | Path) -> None:
        """Write a new folder.

        Plain sentence-transformers loads it, and gives `encode`'s vectors unless they need the parent.
        """
        from sentence_transformers import SentenceTransformer

        from ..encoders.text.modules import truncation_as_a_module

        with atomic_folder(Path(folder)) as partial:
            base, added = self.sentence_transformer, self.heads.as_plain_modules()
            own = [*base, *truncation_as_a_module(base)]
            about = {
                **self.config,
                "model_name": _public_name(self.config["model_name"]),
                "own_modules": len(own),
                "label_weights": list(self.label_weights),
                "predicts_coordinates": self.predicts_coordinates,
                "dev_coordinate_errors": self.dev_coordinate_errors,
            }
            plain = SentenceTransformer(
                modules=own + added,
                device=str(self.encoder.device),
                prompts=base.prompts,
                default_prompt_name=base.default_prompt_name,
            )
            text_encoders.TextEncoder(plain).save(partial, icp=about)
            seen = torch.from_numpy(self.seen_conversations)
            save_weights(self.heads.state_dict() | {"seen_conversations": seen}, partial / _HEADS)
            record_checksums(partial)

    @classmethod
    def load(cls, name_or_folder: str | Path, device: str | None = None) -> Self:
        """A saved model, or any sentence transformer with new heads that leave its vectors as they are."""
        return cls._around(text_encoders.TextEncoder(str(name_or_folder)), name_or_folder, device)

    @classmethod
    def for_inference(cls, name_or_folder: str | Path, device: str | None = None) -> Self:
        """As `load`, and seconds sooner. The model only encodes and predicts: it is not for training or saving."""
        return cls._around(load_encoder(name_or_folder), name_or_folder, device)

    @classmethod
    def _around(cls, encoder: SentenceEncoder, name_or_folder: str | Path, device: str | None) -> Self:
        folder = Path(name_or_folder).expanduser()
        about = read_manifest(folder, KIND).get("icp") if (folder / MANIFEST).is_file() else None
        if about is None:
            return cls({"model_name": str(name_or_folder)}, _encoder=encoder).to(choose_device(device)).eval()
        try:
            encoder.keep_modules(about["own_modules"])
            model, weights = cls(about, _encoder=encoder), load_weights(folder / _HEADS)
            model.seen_conversations = weights.pop("seen_conversations").numpy()
            model.heads.load_state_dict(weights)
            model.label_weights, model.predicts_coordinates = about["label_weights"], about["predicts_coordinates"]
            model.dev_coordinate_errors = about["dev_coordinate_errors"]
            model.config["model_name"] = about["model_name"] or _base_of_its_run(folder)
        except (KeyError, RuntimeError) as error:
            raise InputError(f"{folder} is damaged ({str(error)[:200]}). Copy the folder again.") from error
        return model.to(choose_device(device)).eval()


def _public_name(name: object) -> str | None:
    """Users publish a model's folder, so it names no local one."""
    is_local = not name or Path(str(name)).is_absolute() or Path(str(name)).expanduser().exists()
    return None if is_local else versioned(str(name))


def _base_of_its_run(folder: Path) -> str | None:
    """The local folder that a model began as, for as long as the model lies in its run."""
    run = RunFolder(folder.absolute().parent)
    name = (run.settings().get("encoder") or {}).get("name") if run.exists and run.config_file.is_file() else None
    return name if isinstance(name, str) and Path(name).is_dir() else None


def _seen_by(folder: Path) -> np.ndarray:
    has_heads = (folder / MANIFEST).is_file() and (folder / _HEADS).is_file()
    seen = load_weights(folder / _HEADS).get("seen_conversations") if has_heads else None
    return np.empty(0, dtype=np.int64) if seen is None else seen.numpy()
