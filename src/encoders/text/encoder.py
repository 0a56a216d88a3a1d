"""The text encoder of every text task, which holds a SentenceTransformer."""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self

from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Normalize
from torch import Tensor, nn

from ...arguments import RecordsArguments
from ...bounds import Count, DropoutRate, Flag, Whole, between, checked, require
from ...storage.manifest import record_checksums, write_manifest
from ...storage.weights import save_weights
from . import backbones, modules
from .base import KIND, MEANS, SentenceEncoder, checked_manifest, stored_means
from .lora import add_adapters, asks_for_adapters
from .model_files import full_name
from .pretrained import load_pretrained, save_pretrained
from .prompts import choose_prompts, store_prompts

log = logging.getLogger(__name__)


class TextEncoder(RecordsArguments, SentenceEncoder):
    """A pretrained transformer, cut after `layer`, or a static model, which encodes batches in length-sorted chunks.

    Args:
        name: A Hub name, a folder, `jisr` for the bundled encoder, or a loaded SentenceTransformer.
        layer: The layer to pool. Those above it are removed. None keeps them all.
        tags: A token to put before each sentence, by language. None keeps those that the folder stores.
        max_length: Tokens kept of each text. None keeps the model's own limit.
        own_head: Keep the pooling and dense layers of a sentence-transformers model. False takes the masked mean.
        freeze_token_table: None freezes it, except in Marian and in a static model.
        dropout: Replaces every dropout rate of the model.
        token_budget: Tokens in one chunk. None suits the device.
        recompute: Keep no activations, and recompute each chunk in the backward pass.
        own_prompt: Keep the default prompt of a sentence-transformers model, and its choice not to pool prompts.
        prompts: Text to put before each text, by language or column. That of `default` goes before all other texts.
        lora: Train only low-rank adapters, as in `{"rank": 16}`. The keys are those of `conf/encoder/text.yaml`.
        compact: In training on a CPU, give the linear layers no padding at all. It changes only the dropout masks.

    >>> encoder = TextEncoder("all-MiniLM-L6-v2", layer=2)
    >>> encoder(["A first text.", "A second."]).shape
    torch.Size([2, 384])
    """

    @checked("encoder")
    def __init__(
        self,
        name: str | Path | SentenceTransformer,
        layer: int | None = None,
        tags: Mapping[str, str] | None = None,
        max_length: int | None = None,
        own_head: Flag = True,
        freeze_token_table: Flag | None = None,
        dropout: DropoutRate | None = None,
        token_budget: Count | None = None,
        recompute: Flag = False,
        own_prompt: Flag = True,
        prompts: Mapping[str, str] | None = None,
        lora: Mapping[str, Any] | None = None,
        compact: Flag = True,
    ) -> None:
        super().__init__()
        stored: dict[str, Any] = {}
        self.means = {}
        self.keeps_unused_tags = False  # in an export. The aligner gives each language its tag, trained on or not.
        with_adapters = asks_for_adapters(lora)
        if isinstance(name, SentenceTransformer):
            self.model, self.name = name, ""
        else:
            self.name = full_name(str(name))
            stored = checked_manifest(self.name)
            self.model, self.means = load_pretrained(str(name)), stored_means(self.name)
        if layer is not None:
            whole = self.layers
            backbones.keep_layers(self.backbone, layer)
            if layer < whole:
                log.info("The encoder keeps %d of the model's %d layers.", layer, whole)
        self._language_modules = stored["language_modules"] if stored and own_head else 0
        if not own_head:
            self.model = modules.with_mean_pooling(self.model)
        if not own_prompt or (stored and not stored["own_prompt"]):
            modules.forget_default_prompt(self.model)
        self.pooling, self.pools_prompts = modules.pooling_mode(self.model), modules.pools_prompts(self.model)
        self.capacity = backbones.position_limit(self.backbone)
        require("encoder.max_length", max_length, between(4, self.capacity, Whole) | None)
        max_length = modules.limit_length(self.model, max_length, self.capacity)
        tags, default_prompt, named = choose_prompts(self.model, stored, tags, prompts)
        rows = backbones.token_rows(self.backbone)
        self.tokenizer = modules.tokenizer_of(self.model[0], tags, max_length, default_prompt, named, rows)
        self.prompts_to_train = set(prompts or ()) & named.keys()
        self.token_budget, self.recompute, self.compact = token_budget, recompute, compact
        if not isinstance(name, SentenceTransformer):
            backbones.prepare_for_training(self.backbone, freeze_token_table, dropout)
        if lora and with_adapters:
            add_adapters(self.backbone, **lora)
            backbones.token_table(self.backbone).requires_grad_(freeze_token_table is False)
        if not isinstance(name, SentenceTransformer):
            self.train()

    @classmethod
    def load(cls, name: str | Path) -> Self:
        return cls(str(name)).eval()

    def save(self, folder: Path, **details: Any) -> None:
        """Write a folder that plain sentence-transformers loads, with adapters merged and tags as prompts."""
        about_prompts = store_prompts(self.model, self.tokenizer)
        save_pretrained(self.model, folder)
        if self.means:
            save_weights(self.means, folder / MEANS)
        write_manifest(
            folder, KIND, layer=self.layers, language_modules=self._language_modules, **about_prompts, **details
        )
        record_checksums(folder)

    def add_language_layer(self, means: Tensor) -> None:
        """End in a layer that sends each of these [any, dimension] means to zero. Unit vectors stay unit vectors."""
        self.remove_language_layer()
        layer = modules.language_layer(
            nn.functional.pad(means, (0, modules.whole_dimension(self.model) - self.dimension))
        )
        added = [layer, Normalize()] if isinstance(self.model[-1], Normalize) else [layer]
        self.model.extend(nn.Sequential(*added).to(self.device).requires_grad_(False))
        self._language_modules = len(added)

    def forget_languages(self) -> None:
        """Drop the means and the language layer, which describe weights that training is about to change."""
        self.means = {}
        self.remove_language_layer()

    def remove_language_layer(self) -> None:
        self.keep_modules(len(self.model) - self._language_modules)
        self._language_modules = 0

    def cut_to(self, size: int) -> AbstractContextManager:
        """A block in which the vectors have only their first `size` entries."""
        return self.model.truncate_embeddings(min(size, self.dimension))

    def freeze_output_shift(self) -> None:
        """Centring cancels the last bias, so its gradient is rounding noise, which Adam would turn into steps."""
        top = backbones.layer_stack(self.backbone)[-1:]
        norms = [module for module in top.modules() if isinstance(module, nn.LayerNorm)]
        if len(self.model) == 2 and norms and norms[-1].bias is not None:
            norms[-1].bias.requires_grad_(False)
