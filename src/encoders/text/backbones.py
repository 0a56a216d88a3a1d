"""What differs between the families of transformer."""

from typing import Any

from torch import nn

from ...errors import InputError, require_number


def _is_marian(backbone: Any) -> bool:
    return backbone.config.model_type == "marian"


def layer_stack(backbone: Any) -> nn.ModuleList:
    count = backbone.config.num_hidden_layers
    for module in backbone.modules():
        if isinstance(module, nn.ModuleList) and len(module) == count:
            return module
    raise InputError(
        f"Models of type {backbone.config.model_type} are not supported. Use BERT, XLM-R, MPNet or Marian."
    )


def keep_layers(backbone: Any, count: int) -> None:
    stack = layer_stack(backbone)
    if not isinstance(count, int) or not 0 <= count <= len(stack):
        raise InputError(
            f"encoder.layer is {count!r}, but the model has {len(stack)} layers. "
            f"Choose from 0 (the embeddings) to {len(stack)}, or null for the last."
        )
    del stack[count:]
    setattr(backbone.config, "encoder_layers" if _is_marian(backbone) else "num_hidden_layers", count)


def position_limit(backbone: Any) -> int:
    # RoBERTa's descendants count positions from the padding id.
    padding = getattr(getattr(backbone, "embeddings", None), "padding_idx", None)
    return backbone.config.max_position_embeddings - (0 if padding is None else padding + 1)


def prepare_for_training(backbone: Any, freeze_token_table: bool | None, dropout: float | None) -> None:
    trains = _is_marian(backbone) if freeze_token_table is None else not freeze_token_table
    backbone.get_input_embeddings().requires_grad_(trains)
    # BERT's pooler gets no gradient, which DDP refuses. Marian's sinusoids are not meant to be learnt.
    for name in ("pooler", "embed_positions"):
        if (module := getattr(backbone, name, None)) is not None:
            module.requires_grad_(False)
    if dropout is None:
        return
    require_number("encoder.dropout", dropout, 0, 0.9)
    for module in backbone.modules():
        if isinstance(module, nn.Dropout):
            module.p = dropout
        for name in ("dropout", "activation_dropout"):  # Marian keeps its rates as numbers
            if isinstance(getattr(module, name, None), float):
                setattr(module, name, float(dropout))
