"""The weights of a BERT, RoBERTa or XLM-R, under transformers' names and in its order. `forward.py` runs them."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn


def _block(**parts: Any) -> nn.Module:
    block = nn.Module()
    for name, part in parts.items():
        setattr(block, name, part)
    return block


class Bert(nn.Module):
    """It takes `weights` as they are, so that those of a mapped file are read only when they are used."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.config, width = SimpleNamespace(**config), config["hidden_size"]
        self.embeddings: Any = _block(
            word_embeddings=self._table(config["vocab_size"]),
            position_embeddings=self._table(config["max_position_embeddings"]),
            token_type_embeddings=self._table(config["type_vocab_size"]),
            LayerNorm=self._norm(),
            dropout=nn.Dropout(0),
            padding_idx=None if config["model_type"] == "bert" else config["pad_token_id"],
        )
        if config["model_type"] != "bert":  # RoBERTa registers this table last
            self.embeddings.add_module("position_embeddings", self.embeddings._modules.pop("position_embeddings"))
        self.encoder = _block(layer=nn.ModuleList(self._layer() for _ in range(config["num_hidden_layers"])))
        if "pooler.dense.weight" in weights:  # it never runs, but is a part of the model's fingerprint
            self.pooler = _block(dense=nn.Linear(width, width, device="meta"))
        self.load_state_dict({name: weights[name].float() for name in self.state_dict()}, assign=True)

    def get_input_embeddings(self) -> nn.Module:
        return self.embeddings.word_embeddings

    def _table(self, rows: int) -> nn.Module:
        return nn.Embedding.from_pretrained(torch.empty(rows, self.config.hidden_size, device="meta"))

    def _norm(self) -> nn.Module:
        return nn.LayerNorm(self.config.hidden_size, self.config.layer_norm_eps, device="meta")

    def _layer(self) -> nn.Module:
        width, inner = self.config.hidden_size, self.config.intermediate_size
        projections = {name: nn.Linear(width, width, device="meta") for name in ("query", "key", "value")}
        attention = _block(**projections, dropout=nn.Dropout(0), num_attention_heads=self.config.num_attention_heads)
        return _block(
            attention=_block(self=attention, output=self._output(width)),
            intermediate=_block(dense=nn.Linear(width, inner, device="meta"), intermediate_act_fn=nn.GELU()),
            output=self._output(inner),
        )

    def _output(self, inputs: int) -> nn.Module:
        dense = nn.Linear(inputs, self.config.hidden_size, device="meta")
        return _block(dense=dense, LayerNorm=self._norm(), dropout=nn.Dropout(0))
