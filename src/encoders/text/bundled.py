"""`jisr`, the trained Arabic-English encoder: low-rank changes in the package, to a model that downloads by name.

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
SETTINGS = "adapter.json"
# Each version adds its adapter to those before it. Runs and link models depend on the weights that they began with.
VERSIONS = {"jisr-v1": 1, "jisr-v2": 2, NAME: 2}


def is_bundled(name: str) -> bool:
    """A folder of the same name comes first."""
    return name.lower() in VERSIONS and not Path(name).exists()


def versioned(name: str) -> str:
    """The name to store, which will give the same weights in every release."""
    return f"{NAME}-v{VERSIONS[name.lower()]}" if is_bundled(name) else name


def adapter_file(version: int) -> Path:
    return FOLDER / f"adapter_{version}.safetensors"


def means_file(version: int) -> Path:
    return FOLDER / f"language_means_{version}.safetensors"


def base_name() -> str:
    return read_json(FOLDER / SETTINGS)["base"]


def language_means(name: str) -> dict[str, Tensor]:
    return load_weights(means_file(VERSIONS[name.lower()]))


@torch.no_grad()
def apply_adapters(backbone: Any, name: str) -> None:
    """Turn the base model's backbone into the trained one."""
    settings = read_json(FOLDER / SETTINGS)
    keep_layers(backbone, min(settings["layers"], layer_count(backbone)))
    if checksum_of(used_weights(backbone)) != settings["base_checksum"]:
        raise InputError(
            f"{NAME} is a change to the weights of {settings['base']}, but that name gave other weights. Remove any "
            "folder of that name here, or a damaged copy from the Hugging Face cache."
        )
    for version in range(1, VERSIONS[name.lower()] + 1):
        factors = load_weights(adapter_file(version))
        for layer in {key.rpartition(".")[0] for key in factors}:
            # In fp64, so that every processor rounds to the same weights, whose checksum a checkpoint may hold.
            change = factors[f"{layer}.up"].double() @ factors[f"{layer}.down"].double()
            backbone.get_submodule(layer).weight += change.float()
