"""The text encoder of every text task."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from lightning_utilities import apply_to_collection
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Normalize
from torch import Tensor, nn

from ...arguments import RecordsArguments
from ...bounds import Count, DropoutRate, Flag, Whole, between, checked, require
from ...storage.manifest import MANIFEST, read_manifest, record_checksums, require_checksums, write_manifest
from ...storage.weights import checksum_of, load_weights, save_weights
from ..hardware import choose_device, has_native_bf16, to_device
from ..modes import evaluating
from . import backbones, bundled, modules
from .chunks import Chunk, TokenBatch, pack
from .forward import apply_head, backbone_of, pool, token_states
from .lora import add_adapters, asks_for_adapters
from .pretrained import full_name, load_pretrained, save_pretrained
from .prompts import choose_prompts, store_prompts
from .recompute import recomputed
from .tokenizer import tokenizer_of

log = logging.getLogger(__name__)

KIND = "text encoder"
_MEANS = "language_means.safetensors"
_SAMPLED_OF_A_WEIGHT = 4096


class TextEncoder(RecordsArguments, nn.Module):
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
        self.means: dict[str, Tensor] = {}
        self.keeps_unused_tags = False  # in an export. The aligner gives each language its tag, trained on or not.
        with_adapters = asks_for_adapters(lora)
        if isinstance(name, SentenceTransformer):
            self.model, self.name = name, ""
        else:
            self.name = full_name(str(name))
            if Path(self.name, MANIFEST).is_file():
                stored = read_manifest(Path(self.name), KIND)
                require_checksums(Path(self.name), stored)
            self.model = load_pretrained(str(name))
            if stored and Path(self.name, _MEANS).is_file():
                self.means = load_weights(Path(self.name, _MEANS))
            elif bundled.is_bundled(self.name):
                self.means = bundled.language_means(self.name)
        if layer is not None:
            whole = self.layers
            backbones.keep_layers(self.backbone, layer)
            if layer < whole:
                log.info("The encoder keeps %d of the model's %d layers.", layer, whole)
        self._language_modules = stored["language_modules"] if stored and own_head else 0  # the model's last so many
        if not own_head:
            self.model = modules.with_mean_pooling(self.model)
        if not own_prompt or (stored and not stored["own_prompt"]):
            modules.forget_default_prompt(self.model)
        self.pooling = modules.pooling_mode(self.model)
        self.capacity = backbones.position_limit(self.backbone)
        require("encoder.max_length", max_length, between(4, self.capacity, Whole) | None)
        max_length = modules.limit_length(self.model, max_length, self.capacity)
        tags, default_prompt, named = choose_prompts(self.model, stored, tags, prompts)
        rows = backbones.token_rows(self.backbone)
        self.tokenizer = tokenizer_of(self.model[0], tags, max_length, default_prompt, named, rows)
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

    def for_inference(self, device: str | None = None) -> Self:
        """Move to the device, with bf16 weights where it has them natively."""
        chosen = choose_device(device)
        if has_native_bf16(chosen.type):
            self.backbone.to(torch.bfloat16)
        return self.to(chosen).eval().requires_grad_(False)

    def save(self, folder: Path, **details: Any) -> None:
        """Write a folder that plain sentence-transformers loads, with adapters merged and tags as prompts."""
        about_prompts = store_prompts(self.model, self.tokenizer)
        save_pretrained(self.model, folder)
        if self.means:
            save_weights(self.means, folder / _MEANS)
        write_manifest(
            folder, KIND, layer=self.layers, language_modules=self._language_modules, **about_prompts, **details
        )
        record_checksums(folder)

    @property
    def has_language_layer(self) -> bool:
        return self._language_modules > 0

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
        del self.model[len(self.model) - self._language_modules :]
        self._language_modules = 0

    @property
    def backbone(self) -> Any:
        return backbone_of(self.model)

    @property
    def layers(self) -> int:
        return backbones.layer_count(self.backbone)

    @property
    def dimension(self) -> int:
        return self.model.get_embedding_dimension()

    @property
    def token_width(self) -> int:
        return self.model[0].get_embedding_dimension()

    @property
    def device(self) -> torch.device:
        return next(self.backbone.parameters()).device

    def identity(self) -> dict[str, Any]:
        """What tells it from other encoders, however it was named, and in bf16 too. It holds no local path."""
        weights = (weight.flatten() for weight in backbones.used_weights(self.backbone))
        samples = (weight[:: len(weight) // _SAMPLED_OF_A_WEIGHT + 1].bfloat16().contiguous() for weight in weights)
        return {"name": Path(self.name).name, "layers": self.layers, "checksum": checksum_of(samples)}

    def cut_to(self, size: int) -> AbstractContextManager:
        """A block in which the vectors have only their first `size` entries."""
        return self.model.truncate_embeddings(min(size, self.dimension))

    def freeze_output_shift(self) -> None:
        """Centring cancels the last bias, so its gradient is rounding noise, which Adam would turn into steps."""
        top = backbones.layer_stack(self.backbone)[-1:]
        norms = [module for module in top.modules() if isinstance(module, nn.LayerNorm)]
        if len(self.model) == 2 and norms and norms[-1].bias is not None:
            norms[-1].bias.requires_grad_(False)

    def unpooled_tokens(self, language: str | None) -> int:
        """How many of a text's first tokens the pooling leaves out."""
        return 0 if modules.pools_prompts(self.model) else self.tokenizer.prompt_length(language)

    def pack(self, sequences: Sequence[Sequence[int]], language: str | None = None) -> TokenBatch:
        return self.packer()(sequences, unpooled=[self.unpooled_tokens(language)] * len(sequences))

    def packer(self) -> Callable[..., TokenBatch]:
        """`chunks.pack` with this encoder's settings. It holds no weights, so a loader's workers can be sent it."""
        # A CPU is fastest while a chunk's activations fit its cache, an accelerator when it has few kernels to launch.
        # Recomputing holds one chunk's activations, and smaller chunks cost a CPU almost no time.
        on_cpu = 512 if self.recompute else 2048
        budget = self.token_budget or (on_cpu if self.device.type == "cpu" else 16384)
        padding = backbones.padding_per_group(self.backbone, self.device.type)
        return partial(pack, token_budget=budget, pad_id=self.tokenizer.pad_id, padding_per_group=padding)

    def forward(self, batch: TokenBatch | Sequence[str], language: str | None = None, *, raw: bool = False) -> Tensor:
        """fp32 [texts, dimension] vectors of a packed batch, or of texts, which get the prompt of `language`.

        `raw` skips the language layer, for a caller who centres each language itself.
        """
        if not isinstance(batch, TokenBatch):
            batch = self.pack(self.tokenizer(batch, language), language)
        return self._run_batch(batch, raw=raw)[0]

    def with_tokens(self, batch: TokenBatch, layer: int) -> tuple[Tensor, Tensor]:
        """The vectors of `forward`, and the [tokens, width] states at `layer`, in which `batch.first_rows` point."""
        vectors, groups = self._run_batch(batch, layer)
        return vectors, torch.cat([group.flatten(0, 1) for group in groups])

    def _run_batch(
        self, batch: TokenBatch, token_layer: int | None = None, raw: bool = False
    ) -> tuple[Tensor, list[Tensor]]:
        batch = batch if batch.restore.device == self.device else self._on_device(batch)
        if self.recompute and torch.is_grad_enabled():
            results = [recomputed(partial(self._run, chunk, token_layer), chunk.ids) for chunk in batch.chunks]
        else:
            results = [self._run(chunk, token_layer) for chunk in batch.chunks]
        vectors = apply_head(self.model, torch.cat([pooled for pooled, _ in results]), raw * self._language_modules)
        return vectors[batch.restore], [group for _, groups in results for group in groups]

    @torch.no_grad()
    def encode(
        self, texts: Sequence[str], language: str | None = None, max_length: int | None = None, *, raw: bool = False
    ) -> Tensor:
        """The vectors of `forward` on the CPU, without gradients or dropout."""
        vectors = torch.empty(len(texts), self.dimension)
        skips = {"raw": True} if raw and self.has_language_layer else {}  # a subclass's `forward` need not take it
        for start in range(0, len(texts), 8192):
            sequences = self.tokenizer(texts[start : start + 8192], language, max_length)
            with evaluating(self):
                vectors[start : start + 8192] = self(self.pack(sequences, language), **skips).cpu()
        return vectors

    @torch.no_grad()
    def encode_tokens(
        self, sequences: Sequence[Sequence[int]], layer: int, unpooled: Sequence[int] = ()
    ) -> Iterator[tuple[int, Tensor, Tensor]]:
        """Each sequence's index, raw vector and token states at `layer`, on the CPU, longest first."""
        batch = self.packer()(sequences, unpooled=unpooled)
        indices = iter(batch.restore.argsort().tolist())
        for chunk in batch.chunks:
            with evaluating(self):
                pooled, states = self._run(self._on_device(chunk), layer)
                vectors = apply_head(self.model, pooled, self._language_modules)
            rows = (row for group in states for row in group.cpu())
            for vector, row in zip(vectors.cpu(), rows, strict=True):
                index = next(indices)
                yield index, vector, row[: len(sequences[index])]

    def _on_device(self, packed: Any) -> Any:
        return apply_to_collection(packed, Tensor, to_device, self.device)

    def _run(self, chunk: Chunk, token_layer: int | None = None) -> tuple[Tensor, list[Tensor]]:
        """The chunk's pooled vectors, and each group's states at `token_layer`."""
        compact = self.compact and self.training and self.device.type == "cpu"
        last, kept = token_states(self.backbone, chunk, token_layer, compact)
        masks = chunk.groups(chunk.real if chunk.pooled is None else chunk.pooled)
        return torch.cat([pool(states, mask, self.pooling) for states, mask in zip(last, masks, strict=True)]), kept
