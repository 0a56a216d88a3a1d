"""What differs between the families of backbone: the many transformers, and a static table of token vectors."""

from typing import Any

from torch import Tensor, nn

from ...errors import InputError
from .chunks import PADDING_PER_GROUP
from .forward import is_static, runs_unpadded

# For a model with relative positions or none, which has no limit of its own.
_ANY_LENGTH = 1 << 16


def _is_marian(backbone: Any) -> bool:
    return not is_static(backbone) and backbone.config.model_type == "marian"


def token_table(backbone: Any) -> nn.Module:
    return backbone if is_static(backbone) else backbone.get_input_embeddings()


def token_rows(backbone: Any) -> int:
    return len(next(token_table(backbone).parameters()))


def layer_count(backbone: Any) -> int:
    return 0 if is_static(backbone) else backbone.config.num_hidden_layers


def layer_stack(backbone: Any) -> nn.ModuleList:
    """It is empty for a static model, and for one that repeats a single layer, as ALBERT does."""
    stacks = (module for module in backbone.modules() if isinstance(module, nn.ModuleList))
    return next((stack for stack in stacks if len(stack) == layer_count(backbone)), nn.ModuleList())


def keep_layers(backbone: Any, count: int) -> None:
    layers = layer_count(backbone)
    if not isinstance(count, int) or not 0 <= count <= layers:
        raise InputError(
            f"encoder.layer is {count!r}, but the model has {layers} layers. "
            f"Choose from 0 (the embeddings) to {layers}, or null for the last."
        )
    if count == layers:
        return
    config, stack = backbone.config, layer_stack(backbone)
    if not stack:
        raise InputError(f"Models of type {config.model_type} cannot be cut. Set encoder.layer=null.")
    del stack[count:]
    setattr(config, "encoder_layers" if hasattr(config, "encoder_layers") else "num_hidden_layers", count)
    if getattr(config, "layer_types", None):  # which layers attend within a window
        config.layer_types = config.layer_types[:count]


def used_weights(backbone: Any) -> list[Tensor]:
    """All but BERT's pooler, which never runs, and which is drawn at random where a folder lacks it."""
    return [weight for name, weight in backbone.named_parameters() if not name.startswith("pooler.")]


def position_limit(backbone: Any) -> int:
    positions = getattr(getattr(backbone, "config", None), "max_position_embeddings", None)
    if positions is None or positions < 1:
        return _ANY_LENGTH
    # RoBERTa's descendants count positions from the padding id.
    padding = getattr(getattr(backbone, "embeddings", None), "padding_idx", None)
    return positions - (0 if padding is None else padding + 1)


def prepare_for_training(backbone: Any, freeze_token_table: bool | None, dropout: float | None) -> None:
    trains = _is_marian(backbone) or is_static(backbone) if freeze_token_table is None else not freeze_token_table
    token_table(backbone).requires_grad_(trains)
    # BERT's pooler gets no gradient, which DDP refuses. Marian's sinusoids are not meant to be learnt.
    for name in ("pooler", "embed_positions"):
        if (module := getattr(backbone, name, None)) is not None:
            module.requires_grad_(False)
    if dropout is None:
        return
    for module in backbone.modules():
        if isinstance(module, nn.Dropout):
            module.p = dropout
        for name in ("dropout", "activation_dropout", "attention_dropout"):  # many keep their rates as numbers
            if isinstance(getattr(module, name, None), float):
                setattr(module, name, float(dropout))


def padding_per_group(backbone: Any, device_type: str) -> int:
    """How many padding tokens cost as much as one more group. An accelerator pays for each kernel that it launches.

    A group is one more attention call a layer on the unpadded path, and a whole forward pass on the other.
    """
    if device_type == "cpu":
        return PADDING_PER_GROUP
    return 1024 if runs_unpadded(backbone) else 4096
