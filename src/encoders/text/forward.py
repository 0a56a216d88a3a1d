"""A sentence transformer's forward pass over a chunk: token states, and their pooling.

The BERT and XLM-R families run in our own code, on the model's own weights. Others run group by group in transformers.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from ..hardware import has_onednn
from .chunks import Chunk, CompactChunk

FAMILIES = {"bert": "BertModel", "roberta": "RobertaModel", "xlm-roberta": "XLMRobertaModel"}
_LONG_MASK = 1 << 23
_SHORT_GROUP, _LONG_GROUP = 48, 96  # tokens


def is_static(backbone: Any) -> bool:
    return isinstance(backbone, nn.EmbeddingBag)


def runs_unpadded(backbone: Any) -> bool:
    config = getattr(backbone, "config", None)
    if config is None:
        return False
    absolute = getattr(config, "position_embedding_type", "absolute") == "absolute"
    return config.model_type in FAMILIES and absolute and not getattr(config, "is_decoder", False)


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """PyTorch prefers cuDNN on recent GPUs. It builds a kernel for each new shape, and nearly every group has one."""
    was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(was_enabled)


@without_cudnn_attention()
def token_states(
    backbone: Any, chunk: Chunk, layer: int | None = None, compact: bool = False
) -> tuple[list[Tensor], list[Tensor]]:
    """Each group's [sequences, width, size] states after the last layer, and after `layer` if it is given."""
    if is_static(backbone):
        vectors = chunk.groups(nn.functional.embedding(chunk.ids, backbone.weight))
        return vectors, vectors
    if runs_unpadded(backbone):
        kept = []
        for index, hidden in enumerate(_hidden_states(backbone, chunk, compact)):
            if index == layer:
                kept = chunk.groups(hidden)
        return chunk.groups(hidden), kept
    outputs = [
        backbone(input_ids=ids, attention_mask=mask.long(), output_hidden_states=layer is not None)
        for ids, mask in zip(chunk.groups(chunk.ids), chunk.groups(chunk.real), strict=True)
    ]
    # In training, LayerDrop skips layers, and leaves their states out.
    kept = [] if layer is None else [output.hidden_states[: layer + 1][-1] for output in outputs]
    return [output.last_hidden_state for output in outputs], kept


def pool(hidden: Tensor, real: Tensor, mode: str | Sequence[str]) -> Tensor:
    """[sequences, width, size] token states to fp32 [sequences, size] vectors, in training, scoring and export alike.

    `real` is False on what is left out. The modes are those of sentence-transformers. Several are laid side by side.
    """
    if not isinstance(mode, str):
        return torch.cat([pool(hidden, real, each) for each in mode], dim=1)
    if mode == "cls":
        return _state_at(hidden, real.int().argmax(1))
    if mode == "max":
        return hidden.float().masked_fill(~real[..., None], float("-inf")).amax(1)
    weights = real
    if mode in ("lasttoken", "weightedmean"):
        weights = real * torch.arange(1, real.shape[1] + 1, device=real.device)
    if mode == "lasttoken":
        return _state_at(hidden, weights.argmax(1)) * real.any(1, keepdim=True)
    total = weights.sum(1, keepdim=True).clamp(min=1)
    return (hidden.float() * weights[..., None]).sum(1) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)


def _state_at(hidden: Tensor, positions: Tensor) -> Tensor:
    return hidden.gather(1, positions[:, None, None].expand(-1, 1, hidden.shape[2]))[:, 0].float()


def _hidden_states(backbone: Any, chunk: Chunk, compact: bool = False) -> Iterator[Tensor]:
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
        hidden = _add_and_norm(layer.output, _widened(layer.intermediate, hidden, backbone.config), hidden)
        yield hidden if layout is None else hidden.index_select(0, layout.rows)


def _rate(module: nn.Dropout) -> float:
    return module.p if module.training else 0.0


@cache
def _long_mask(rate: float, dtype: torch.dtype) -> Tensor:
    with torch.inference_mode(False):
        keep = torch.rand(_LONG_MASK, generator=torch.Generator().manual_seed(0)) >= rate
        return (keep / (1 - rate)).to(dtype)


def dropout(values: Tensor, rate: float) -> Tensor:
    """On a CPU, a mask is a window, at a random offset, into one long mask that is drawn once.

    There torch draws a number for each element on one thread, which takes longer than the layer's bf16 products.
    """
    if rate == 0:
        return values
    size = values.numel()
    if values.device.type != "cpu" or size > _LONG_MASK // 2:
        return nn.functional.dropout(values, rate)
    offset = int(torch.randint(_LONG_MASK - size, ()))
    return values * _long_mask(rate, values.dtype)[offset : offset + size].view(values.shape)


def _embed(backbone: Any, ids: Tensor, positions: Tensor) -> Tensor:
    tables = backbone.embeddings
    first_position = 0 if backbone.config.model_type == "bert" else tables.padding_idx + 1
    summed = (
        tables.word_embeddings(ids).to(tables.position_embeddings.weight.dtype)
        + tables.token_type_embeddings.weight[0]
        + tables.position_embeddings(positions + first_position)
    )
    return dropout(tables.LayerNorm(summed), _rate(tables.dropout))


def _fuses(layer: nn.Module, inputs: Tensor) -> bool:
    """Whether oneDNN's own linear kernel can serve, which has no backward pass and knows nothing of autocast.

    It applies GELU at no cost, and on AMD's processors it is twice as quick in fp32 as the MKL that torch calls.
    """
    is_plain = type(layer) is nn.Linear and not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))
    return is_plain and inputs.device.type == "cpu" and has_onednn()


def _linear(layer: Any, inputs: Tensor) -> Tensor:
    if _fuses(layer, inputs):
        return torch.ops.mkldnn._linear_pointwise(inputs, layer.weight, layer.bias, "none", [], "")
    return layer(inputs)


def _widened(block: Any, inputs: Tensor, config: Any) -> Tensor:
    if config.hidden_act == "gelu" and _fuses(block.dense, inputs):
        return torch.ops.mkldnn._linear_pointwise(inputs, block.dense.weight, block.dense.bias, "gelu", [], "none")
    return block.intermediate_act_fn(block.dense(inputs))


def _add_and_norm(block: Any, update: Tensor, residual: Tensor) -> Tensor:
    return block.LayerNorm(dropout(_linear(block.dense, update), _rate(block.dropout)) + residual)


def _attend(attention: Any, hidden: Tensor, chunk: Chunk, masks: list[Tensor]) -> Tensor:
    heads, rate = attention.num_attention_heads, _rate(attention.dropout)
    projected = [
        chunk.groups(_linear(part, hidden).unflatten(1, (heads, -1)))
        for part in (attention.query, attention.key, attention.value)
    ]
    attended = []
    for mask, *parts in zip(masks, *projected, strict=True):
        query, key, value = (part.transpose(1, 2) for part in parts)
        if hidden.device.type == "cpu" and (rate or hidden.requires_grad or query.shape[2] < _SHORT_GROUP):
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
        return layout.from_groups(attended)


def _small_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, rate: float) -> Tensor:
    # The CPU's fused kernel has no dropout, a slow backward pass, and is slow on short texts. bf16 products are
    # compiled for each new shape, which costs more than short texts take in fp32.
    shape, dtype = query.shape, query.dtype
    precision = dtype if shape[2] >= _LONG_GROUP else torch.float32
    with torch.autocast("cpu", enabled=False):
        query, key, value, mask = (
            part.to(precision, memory_format=torch.contiguous_format).flatten(0, 1)
            for part in (query, key, value, mask.expand(-1, shape[1], -1, -1))
        )
        scores = torch.baddbmm(mask, query, key.mT, alpha=shape[3] ** -0.5)
        return torch.bmm(dropout(scores.softmax(-1), rate), value).to(dtype).view(shape)
