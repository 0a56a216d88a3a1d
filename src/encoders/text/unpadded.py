"""The forward pass of the BERT and XLM-R families over a whole chunk, with the model's own weights."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from .chunks import Chunk
from .compact import CompactChunk
from .dropout import dropout

_FAMILIES = ("bert", "roberta", "xlm-roberta")


def supports(backbone: Any) -> bool:
    config = getattr(backbone, "config", None)
    if config is None:
        return False
    absolute = getattr(config, "position_embedding_type", "absolute") == "absolute"
    return config.model_type in _FAMILIES and absolute and not getattr(config, "is_decoder", False)


def hidden_states(backbone: Any, chunk: Chunk, compact: bool = False) -> Iterator[Tensor]:
    """The [tokens, width] state after the embeddings, then after each layer.

    With `compact`, the linear layers skip the groups' padding too. That needs a CPU, and draws other dropout masks.
    """
    layout = CompactChunk(chunk, backbone.config.num_attention_heads) if compact else None
    places = slice(None) if layout is None else layout.places
    hidden = _embed(backbone, chunk.ids[places], chunk.positions[places])
    if torch.is_autocast_enabled(hidden.device.type):
        hidden = hidden.to(torch.get_autocast_dtype(hidden.device.type))
    yield hidden if layout is None else hidden.index_select(0, layout.rows)
    hide = torch.zeros_like(chunk.real, dtype=hidden.dtype).masked_fill_(~chunk.real, -torch.inf)
    # Copies, since CUDA's attention kernel needs a mask that begins at a multiple of 16 bytes, as a view need not.
    masks = [mask.clone()[:, None, None, :] for mask in chunk.groups(hide)]
    for layer in backbone.encoder.layer:
        if layout is None:
            attended = _attend(layer.attention.self, hidden, chunk, masks)
        else:
            attended = _attend_compactly(layer.attention.self, hidden, layout, masks)
        hidden = _add_and_norm(layer.attention.output, attended, hidden)
        hidden = _add_and_norm(layer.output, layer.intermediate(hidden), hidden)
        yield hidden if layout is None else hidden.index_select(0, layout.rows)


def _rate(module: nn.Dropout) -> float:
    return module.p if module.training else 0.0


def _embed(backbone: Any, ids: Tensor, positions: Tensor) -> Tensor:
    tables = backbone.embeddings
    first_position = 0 if backbone.config.model_type == "bert" else tables.padding_idx + 1
    summed = (
        tables.word_embeddings(ids)
        + tables.token_type_embeddings.weight[0]
        + tables.position_embeddings(positions + first_position)
    )
    return dropout(tables.LayerNorm(summed), _rate(tables.dropout))


def _add_and_norm(block: Any, update: Tensor, residual: Tensor) -> Tensor:
    return block.LayerNorm(dropout(block.dense(update), _rate(block.dropout)) + residual)


def _attend(attention: Any, hidden: Tensor, chunk: Chunk, masks: list[Tensor]) -> Tensor:
    heads, rate = attention.num_attention_heads, _rate(attention.dropout)
    projected = [
        chunk.groups(part(hidden).unflatten(1, (heads, -1)))
        for part in (attention.query, attention.key, attention.value)
    ]
    attended = []
    for mask, *parts in zip(masks, *projected, strict=True):
        query, key, value = (part.transpose(1, 2) for part in parts)
        if hidden.device.type == "cpu" and (rate or hidden.requires_grad):
            mixed = _small_attention(query, key, value, mask, rate)
        else:
            mixed = nn.functional.scaled_dot_product_attention(query, key, value, mask, dropout_p=rate)
        attended.append(mixed.transpose(1, 2).reshape(-1, hidden.shape[1]))
    attended.append(hidden.new_zeros(len(hidden) - sum(map(len, attended)), hidden.shape[1]))
    return torch.cat(attended)


def _attend_compactly(attention: Any, hidden: Tensor, layout: CompactChunk, masks: list[Tensor]) -> Tensor:
    parts = attention.query, attention.key, attention.value
    if all(type(part) is nn.Linear for part in parts):  # one wide product is faster than three
        weight, bias = torch.cat([part.weight for part in parts]), torch.cat([part.bias for part in parts])
        projected = nn.functional.linear(hidden, weight, bias)
    else:  # they have adapters
        projected = torch.cat([part(hidden) for part in parts], dim=1)
    rate, groups = _rate(attention.dropout), layout.to_groups(projected)
    attended = [
        _small_attention(query, key, value, mask, rate) for (query, key, value), mask in zip(groups, masks, strict=True)
    ]
    with torch.autocast("cpu", enabled=False):
        return layout.from_groups(attended).to(projected.dtype)


def _small_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, rate: float) -> Tensor:
    # The CPU's fused kernel has no dropout and a slow backward pass. Its bf16 products are compiled for each new
    # shape, which costs more than these small ones take in fp32.
    dtype = query.dtype
    with torch.autocast("cpu", enabled=False):
        query, key, value = (
            part.to(torch.float32, memory_format=torch.contiguous_format) for part in (query, key, value)
        )
        scores = torch.add(mask, query @ key.transpose(2, 3), alpha=query.shape[-1] ** -0.5)
        return (dropout(scores.softmax(-1), rate) @ value).to(dtype)
