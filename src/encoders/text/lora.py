"""Low-rank adapters (Hu et al., 2021) through peft: adding them to a backbone, and merging them into its weights."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from torch import nn

from ...bounds import Count, DropoutRate, NonNegative, checked
from ...defaults import defaults_of
from ...errors import InputError, require_extra
from .backbones import is_static

_DEFAULTS = defaults_of("encoder/text", "lora")


def asks_for_adapters(settings: Any) -> bool:
    if not isinstance(settings, Mapping | None) or (settings or {}).keys() - _DEFAULTS.keys():
        raise InputError(f"encoder.lora is {settings!r}. Its keys are {', '.join(_DEFAULTS)}, as in lora.rank=16.")
    given = _DEFAULTS | dict(settings or {})
    if given["rank"] is None and given != _DEFAULTS:
        raise InputError("encoder.lora has settings, but no rank, so they would do nothing. Add encoder.lora.rank=16.")
    return given["rank"] is not None


@checked("encoder.lora")
def add_adapters(
    backbone: Any,
    rank: Count,
    alpha: NonNegative | None = _DEFAULTS["alpha"],
    dropout: DropoutRate = _DEFAULTS["dropout"],
    target_modules: list[str] | str | None = _DEFAULTS["target_modules"],
) -> None:
    """Freeze the backbone, and give its linear layers adapters, which leave its vectors as they are at first."""
    if is_static(backbone):
        raise InputError("A static model has no linear layer for encoder.lora to adapt. Leave it out.")
    require_extra("lora", "encoder.lora")
    from peft import LoraConfig, inject_adapter_in_model

    config = LoraConfig(
        r=rank,
        lora_alpha=2 * rank if alpha is None else alpha,  # type: ignore[arg-type]
        lora_dropout=dropout,
        target_modules=_targets(backbone, [target_modules] if isinstance(target_modules, str) else target_modules),
    )
    inject_adapter_in_model(config, backbone)


def _targets(backbone: Any, wanted: list[str] | None) -> list[str]:
    """The names of the linear layers that end in one of `wanted`. BERT's pooler is not among them, as it never runs."""
    linear = [
        name
        for name, module in backbone.named_modules()
        if type(module).__name__ in ("Linear", "Conv1D") and not name.startswith("pooler")  # GPT-2's are Conv1D
    ]
    if not linear:
        raise InputError("The model has no linear layer for encoder.lora to adapt. Raise encoder.layer.")
    if wanted in (None, ["all-linear"]):
        return linear
    found = {ending: [name for name in linear if f".{name}".endswith(f".{ending}")] for ending in wanted or [""]}
    if unknown := [ending for ending, names in found.items() if not names]:
        endings = ", ".join(dict.fromkeys(name.rpartition(".")[2] for name in linear))
        raise InputError(f"encoder.lora.target_modules names {unknown[0]!r}, but the linear layers are {endings}.")
    return [name for names in found.values() for name in names]


def has_adapters(model: nn.Module) -> bool:
    return bool(_adapted_layers(model))


def _adapted_layers(model: nn.Module) -> dict[str, Any]:
    return {name: module for name, module in model.named_modules() if hasattr(module, "lora_A")}


@contextmanager
def merged(model: nn.Module) -> Iterator[None]:
    """Plain layers stand in for the adapted ones. Unmerging in place would leave rounding in the frozen weights."""
    adapted = _adapted_layers(model)
    try:
        for name, layer in adapted.items():
            stand_in = copy.deepcopy(layer)
            stand_in.merge()
            model.set_submodule(name, stand_in.get_base_layer())
        yield
    finally:
        for name, layer in adapted.items():
            model.set_submodule(name, layer)


def with_stored_adapter(backbone: Any, source: str) -> Any:
    """The backbone with the adapter of a folder or a Hub repository merged into it."""
    from peft import PeftConfig, PeftModel

    config = PeftConfig.from_pretrained(source)
    config.task_type = None  # only the backbone is wrapped, whatever head the adapter was trained under
    adapted = PeftModel(backbone, config)
    if adapted.load_adapter(source, "default", torch_device="cpu").missing_keys:  # peft would leave them at zero
        raise InputError(
            f"The adapter in {source} does not fit the backbone of {config.base_model_name_or_path}, as when it was "
            "trained under a head. Merge it with peft's merge_and_unload, save the model, and name that folder."
        )
    return adapted.merge_and_unload().requires_grad_(True)
