"""The text encoder of every text task."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling
from torch import Tensor, nn

from ...bounds import Count, checked
from ...errors import InputError, require_number
from ...storage.manifest import MANIFEST, read_manifest, record_checksums, require_checksums, write_manifest
from ...storage.weights import load_weights, save_weights
from ..hardware import choose_device, has_native_bf16, to_device
from ..pooling import POOLING_MODES, pool
from . import backbones, unpadded
from .chunks import Chunk, TokenBatch, pack
from .pretrained import full_name, load_pretrained, save_pretrained
from .recompute import recomputed
from .tokenizer import Tokenizer

KIND = "text encoder"
_MEANS = "language_means.safetensors"


class TextEncoder(nn.Module):
    """A pretrained transformer, cut after `layer`, that encodes batches in length-sorted chunks.

    Args:
        name: A Hub name, a folder, or a loaded SentenceTransformer.
        layer: The layer to pool. Those above it are removed. None keeps them all.
        tags: Text to put before each sentence, by language. None keeps those that the folder stores.
        max_length: Tokens kept of each text. None keeps the model's own limit.
        own_head: Keep the pooling and dense layers of a sentence-transformers model. False takes the masked mean.
        freeze_token_table: None freezes it in every family but Marian.
        dropout: Replaces every dropout rate of the model.
        token_budget: Tokens in one chunk. None suits the device.
        recompute: Keep no activations, and recompute each chunk in the backward pass.
        own_prompt: Keep the default prompt of a sentence-transformers model, and its choice not to pool prompts.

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
        own_head: bool = True,
        freeze_token_table: bool | None = None,
        dropout: float | None = None,
        token_budget: Count | None = None,
        recompute: bool = False,
        own_prompt: bool = True,
    ) -> None:
        super().__init__()
        stored: dict[str, Any] = {}
        self.means: dict[str, Tensor] = {}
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
        if layer is not None:
            backbones.keep_layers(self.backbone, layer)
        if not own_head:
            mean = Pooling(self.model[0].get_embedding_dimension(), "mean")
            self.model = SentenceTransformer(modules=[self.model[0], mean], device="cpu")
        # The first release ignored both, so its models were trained and scored without them.
        if not own_prompt or (stored and not stored.get("own_prompt")):
            self.model.default_prompt_name, self.model[1].include_prompt = None, True
        self.pooling = self.model[1].get_config_dict().get("pooling_mode")
        if self.pooling not in POOLING_MODES:
            raise InputError(f"{name} pools by {self.pooling}. Set encoder.own_head=false to take the mean instead.")
        self.capacity = backbones.position_limit(self.backbone)
        if max_length is not None:
            require_number("encoder.max_length", max_length, 4, self.capacity, whole=True)
        self.model.max_seq_length = max_length or min(self.model.max_seq_length, self.capacity)
        self.tokenizer = Tokenizer(
            self.model.tokenizer,
            stored.get("tags", {}) if tags is None else tags,
            self.model.max_seq_length,
            self.model.prompts.get(self.model.default_prompt_name) or "",
        )
        self.token_budget, self.recompute = token_budget, recompute
        if not isinstance(name, SentenceTransformer):
            backbones.prepare_for_training(self.backbone, freeze_token_table, dropout)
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
        """Write a folder that plain sentence-transformers loads. The tags become its prompts."""
        tags = self.tokenizer.tags
        if self.model.default_prompt_name in tags:  # a tag takes its name, but texts without a tag keep its text
            self.model.default_prompt_name = "default"
            self.model.prompts["default"] = self.tokenizer.default_prompt
        self.model.prompts.update({language: self.tokenizer.prompt(language) for language in tags})
        save_pretrained(self.model, folder)
        if self.means:
            save_weights(self.means, folder / _MEANS)
        write_manifest(folder, KIND, layer=self.layers, tags=tags, own_prompt=True, **details)
        record_checksums(folder)

    @property
    def backbone(self) -> Any:
        return self.model[0].auto_model

    @property
    def layers(self) -> int:
        return len(backbones.layer_stack(self.backbone))

    @property
    def dimension(self) -> int:
        return self.model.get_embedding_dimension()

    @property
    def device(self) -> torch.device:
        return self.backbone.device

    def freeze_output_shift(self) -> None:
        """Centring cancels the last bias, so its gradient is rounding noise, which Adam would turn into steps."""
        top = backbones.layer_stack(self.backbone)[-1:]
        norms = [module for module in top.modules() if isinstance(module, nn.LayerNorm)]
        if len(self.model) == 2 and norms and norms[-1].bias is not None:
            norms[-1].bias.requires_grad_(False)

    def unpooled_tokens(self, language: str | None) -> int:
        """How many of a text's first tokens the pooling leaves out."""
        return 0 if self.model[1].include_prompt else self.tokenizer.prompt_length(language)

    def pack(self, sequences: Sequence[Sequence[int]], language: str | None = None) -> TokenBatch:
        return self.packer()(sequences, unpooled=[self.unpooled_tokens(language)] * len(sequences))

    def packer(self) -> Callable[..., TokenBatch]:
        """`chunks.pack` with this encoder's settings. It holds no weights, so a loader's workers can be sent it."""
        # A CPU is fastest while a chunk's activations fit its cache, an accelerator when it has few kernels to launch.
        # Recomputing holds one chunk's activations, and smaller chunks cost a CPU almost no time.
        on_cpu = 512 if self.recompute else 2048
        budget = self.token_budget or (on_cpu if self.device.type == "cpu" else 16384)
        return partial(pack, token_budget=budget, pad_id=self.tokenizer.pad_id)

    def forward(self, batch: TokenBatch | Sequence[str], language: str | None = None) -> Tensor:
        """fp32 [texts, dimension] vectors of a packed batch, or of texts, which get the tag of `language`."""
        if not isinstance(batch, TokenBatch):
            batch = self.pack(self.tokenizer(batch, language), language)
        chunks = [self._on_device(chunk) for chunk in batch.chunks]
        if self.recompute and torch.is_grad_enabled():
            pooled = [recomputed(partial(self._pooled, chunk), chunk.ids) for chunk in chunks]
        else:
            pooled = [self._pooled(chunk) for chunk in chunks]
        return self._head(torch.cat(pooled))[to_device(batch.restore, self.device)]

    @torch.no_grad()
    def encode(self, texts: Sequence[str], language: str | None = None, max_length: int | None = None) -> Tensor:
        """Vectors on the CPU, without gradients."""
        vectors = torch.empty(len(texts), self.dimension)
        for start in range(0, len(texts), 8192):
            sequences = self.tokenizer(texts[start : start + 8192], language, max_length)
            vectors[start : start + 8192] = self(self.pack(sequences, language)).cpu()
        return vectors

    @torch.no_grad()
    def encode_tokens(
        self, sequences: Sequence[Sequence[int]], layer: int, unpooled: Sequence[int] = ()
    ) -> Iterator[tuple[int, Tensor, Tensor]]:
        """Each sequence's index, vector and token states at `layer`, on the CPU, longest first."""
        batch = self.packer()(sequences, unpooled=unpooled)
        indices = iter(batch.restore.argsort().tolist())
        for chunk in batch.chunks:
            pooled, states = self._run(self._on_device(chunk), layer)
            rows = (row for group in states for row in group.cpu())
            for vector, row in zip(self._head(pooled).cpu(), rows, strict=True):
                index = next(indices)
                yield index, vector, row[: len(sequences[index])]

    def _on_device(self, chunk: Chunk) -> Chunk:
        ids, positions, real = (to_device(part, self.device) for part in (chunk.ids, chunk.positions, chunk.real))
        pooled = None if chunk.pooled is None else to_device(chunk.pooled, self.device)
        return replace(chunk, ids=ids, positions=positions, real=real, pooled=pooled)

    def _pooled(self, chunk: Chunk) -> Tensor:
        return self._run(chunk)[0]

    def _run(self, chunk: Chunk, token_layer: int | None = None) -> tuple[Tensor, list[Tensor]]:
        """The chunk's pooled vectors, and each group's states at `token_layer`."""
        masks, kept = chunk.groups(chunk.real), []
        if unpadded.supports(self.backbone):
            for index, hidden in enumerate(unpadded.hidden_states(self.backbone, chunk)):
                if index == token_layer:
                    kept = chunk.groups(hidden)
            last = chunk.groups(hidden)
        else:
            outputs = [
                self.backbone(input_ids=ids, attention_mask=mask.long(), output_hidden_states=token_layer is not None)
                for ids, mask in zip(chunk.groups(chunk.ids), masks, strict=True)
            ]
            last = [output.last_hidden_state for output in outputs]
            if token_layer is not None:
                kept = [output.hidden_states[token_layer] for output in outputs]
        if chunk.pooled is not None:
            masks = chunk.groups(chunk.pooled)
        return torch.cat([pool(states, mask, self.pooling) for states, mask in zip(last, masks, strict=True)]), kept

    def _head(self, pooled: Tensor) -> Tensor:
        features = {"sentence_embedding": pooled}
        for module in list(self.model)[2:]:
            features = module(features)
        return features["sentence_embedding"][:, : self.model.truncate_dim].float()


def require_text_encoder(encoder: object, task: str) -> None:
    """These tasks tokenise ahead of training and read token states, which is more than the `Encoder` protocol."""
    if not all(hasattr(encoder, name) for name in ("tokenizer", "pack", "encode", "save")):
        raise InputError(
            f"This encoder= choice does not suit {task}, which needs a TextEncoder or a subclass of it. Leave it out."
        )
