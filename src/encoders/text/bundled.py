"""`jisr`, the trained Arabic-English encoder: a low-rank change in the package, to a model that downloads by name.

`benchmarks/build_jisr.py` rebuilds it, and its card is beside its weights.
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ...errors import InputError
from ...storage.manifest import read_json, write_json
from ...storage.weights import checksum_of, load_weights, save_weights
from .backbones import keep_layers, layer_count, used_weights

NAME = "jisr"
FOLDER = Path(__file__).parent / NAME
_SETTINGS, _CHANGES, _MEANS = "adapter.json", "adapter.safetensors", "language_means.safetensors"


def is_bundled(name: str) -> bool:
    """A folder of the same name comes first."""
    return name.lower() == NAME and not Path(name).exists()


def base_name() -> str:
    return read_json(FOLDER / _SETTINGS)["base"]


def language_means() -> dict[str, Tensor]:
    return load_weights(FOLDER / _MEANS)


@torch.no_grad()
def apply_adapter(backbone: Any, folder: Path = FOLDER) -> None:
    """Turn the base model's backbone into the trained one."""
    settings = read_json(folder / _SETTINGS)
    keep_layers(backbone, min(settings["layers"], layer_count(backbone)))
    if checksum_of(used_weights(backbone)) != settings["base_checksum"]:
        raise InputError(
            f"{NAME} is a change to the weights of {settings['base']}, but that name gave other weights. Remove any "
            "folder of that name here, or a damaged copy from the Hugging Face cache."
        )
    factors = load_weights(folder / _CHANGES)
    for name in {key.rpartition(".")[0] for key in factors}:
        # In fp64, so that every processor rounds to the same weights, whose checksum a checkpoint may hold.
        change = factors[f"{name}.up"].double() @ factors[f"{name}.down"].double()
        backbone.get_submodule(name).weight += change.float()


@torch.no_grad()
def save_adapter(trained: Any, base: Any, name_of_base: str, rank: int, means: dict[str, Tensor], folder: Path) -> None:
    """Store how the linear layers of two backbones differ. Nothing is lost if LoRA of this rank made the difference.

    `base` is cut to the layers of `trained`.
    """
    factors = {}
    for name, layer in trained.named_modules():
        if isinstance(layer, nn.Linear) and (change := layer.weight - base.get_submodule(name).weight).any():
            left, strengths, right = torch.linalg.svd(change, full_matrices=False)
            roots = strengths[:rank].sqrt()
            factors[f"{name}.up"] = (left[:, :rank] * roots).half()
            factors[f"{name}.down"] = (roots[:, None] * right[:rank]).half()
    save_weights(factors, folder / _CHANGES)
    save_weights(means, folder / _MEANS)
    keep_layers(base, layer_count(trained))
    checksum = checksum_of(used_weights(base))
    write_json(folder / _SETTINGS, {"base": name_of_base, "layers": layer_count(trained), "base_checksum": checksum})
