"""`jisr`, the trained Arabic-English encoder: a low-rank change in the package, to a model that downloads by name.

`recipes/jisr_adapter.py` rebuilds it, and its card is beside its weights.
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ...errors import InputError
from ...storage.manifest import read_json
from ...storage.weights import checksum_of, load_weights
from .backbones import keep_layers, layer_count, used_weights

NAME = "jisr"
FOLDER = Path(__file__).parent / NAME
SETTINGS, CHANGES, MEANS = "adapter.json", "adapter.safetensors", "language_means.safetensors"


def is_bundled(name: str) -> bool:
    """A folder of the same name comes first."""
    return name.lower() == NAME and not Path(name).exists()


def base_name() -> str:
    return read_json(FOLDER / SETTINGS)["base"]


def language_means() -> dict[str, Tensor]:
    return load_weights(FOLDER / MEANS)


@torch.no_grad()
def apply_adapter(backbone: Any, folder: Path = FOLDER) -> None:
    """Turn the base model's backbone into the trained one."""
    settings = read_json(folder / SETTINGS)
    keep_layers(backbone, min(settings["layers"], layer_count(backbone)))
    if checksum_of(used_weights(backbone)) != settings["base_checksum"]:
        raise InputError(
            f"{NAME} is a change to the weights of {settings['base']}, but that name gave other weights. Remove any "
            "folder of that name here, or a damaged copy from the Hugging Face cache."
        )
    factors = load_weights(folder / CHANGES)
    for name in {key.rpartition(".")[0] for key in factors}:
        # In fp64, so that every processor rounds to the same weights, whose checksum a checkpoint may hold.
        change = factors[f"{name}.up"].double() @ factors[f"{name}.down"].double()
        backbone.get_submodule(name).weight += change.float()
