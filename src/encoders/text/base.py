"""What every text encoder does, whoever loaded its weights: texts to tokens, to chunks, to pooled vectors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from ...storage.manifest import MANIFEST, read_manifest, require_checksums
from ...storage.weights import checksum_of, load_weights
from ..hardware import choose_device, has_native_bf16
from ..modes import evaluating
from . import backbones, bundled
from .chunks import Chunk, TokenBatch, pack
from .forward import is_static, pool, runs_unpadded, token_states
from .recompute import recomputed
from .tokenizer import Tokenizer

KIND = "text encoder"
MEANS = "language_means.safetensors"
_SAMPLED_OF_A_WEIGHT = 4096


def checked_manifest(name: str) -> dict[str, Any]:
    """That of a model folder that nearkin wrote, whose weights must be whole. It is empty for any other model."""
    if not Path(name, MANIFEST).is_file():
        return {}
    manifest = read_manifest(Path(name), KIND)
    require_checksums(Path(name), manifest)
    return manifest


def stored_means(name: str) -> dict[str, Tensor]:
    if Path(name, MANIFEST).is_file() and Path(name, MEANS).is_file():
        return load_weights(Path(name, MEANS))
    return bundled.language_means(name) if bundled.is_bundled(name) else {}


def backbone_of(model: Any) -> Any:
    """A sentence transformer's transformer, or the table of a static one."""
    return model[0].auto_model if hasattr(model[0], "auto_model") else model[0].embedding


def _sampled_checksum(weights: Iterable[Tensor], settings: str = "") -> str:
    samples = (weight.flatten()[:: weight.numel() // _SAMPLED_OF_A_WEIGHT + 1] for weight in weights)
    return checksum_of((sample.bfloat16().contiguous() for sample in samples), settings)


class SentenceEncoder(nn.Module):
    """A backbone, its pooling and a head. `TextEncoder` can also train and save, and `QuickEncoder` loads sooner."""

    name: str
    model: Any  # a SentenceTransformer, or the stand-in of `quick_modules`
    means: dict[str, Tensor]  # of each language's vectors
    tokenizer: Tokenizer
    capacity: int  # the most tokens that the backbone can read
    pooling: str | Sequence[str]
    pools_prompts: bool
    token_budget: int | None = None
    recompute = compact = False
    _language_modules: int  # the head's last so many

    @property
    def backbone(self) -> Any:
        return backbone_of(self.model)

    @property
    def dimension(self) -> int:
        return self.model.get_embedding_dimension()

    @property
    def token_width(self) -> int:
        return self.model[0].get_embedding_dimension()

    def apply_head(self, pooled: Tensor, left_out: int = 0) -> Tensor:
        """The modules that follow the pooling, but for the last `left_out`, and then the cut to `truncate_dim`."""
        features = {"sentence_embedding": pooled}
        for module in list(self.model)[1 if is_static(self.backbone) else 2 : len(self.model) - left_out]:
            features = module(features)
        return features["sentence_embedding"][:, : self.model.truncate_dim].float()

    def keep_modules(self, count: int) -> None:
        """Drop all but the first so many of those that the folder's `modules.json` lists."""
        del self.model[count:]

    def for_inference(self, device: str | None = None) -> Self:
        """Move to the device, with bf16 weights where it has them natively."""
        chosen = choose_device(device)
        if has_native_bf16(chosen.type):
            self._round_to_bf16(keep_table=chosen.type == "cpu" and runs_unpadded(self.backbone))
        return self.to(chosen).eval().requires_grad_(False)

    def _round_to_bf16(self, keep_table: bool) -> None:
        """Most weights are in the token table, of which a text needs few. Our forward pass rounds those rows itself."""
        if not keep_table:
            self.backbone.to(torch.bfloat16)
            return
        table = backbones.token_table(self.backbone).weight
        for weight in (each for each in self.backbone.parameters() if each is not table):
            weight.data = weight.data.bfloat16()

    @property
    def has_language_layer(self) -> bool:
        return self._language_modules > 0

    @property
    def layers(self) -> int:
        return backbones.layer_count(self.backbone)

    @property
    def device(self) -> torch.device:
        return next(self.backbone.parameters()).device

    def identity(self) -> dict[str, Any]:
        """What tells it from other encoders, however it was named, and in bf16 too. It holds no local path."""
        checksum = _sampled_checksum(backbones.used_weights(self.backbone))
        return {"name": Path(self.name).name, "layers": self.layers, "checksum": checksum}

    def checksum(self) -> str:
        """Like that of `identity`, but it also covers the head, the stored means and the prompts."""
        of_backbone = set(self.backbone.parameters())
        weights: list[Tensor] = [each for each in self.parameters() if each not in of_backbone]
        weights += [self.means[language] for language in sorted(self.means)]  # safetensors loads them in any order
        prompts = self.tokenizer.named_prompts, self.tokenizer.default_prompt
        return _sampled_checksum(weights, ascii((self.identity()["checksum"], str(self.model), prompts)))

    def unpooled_tokens(self, language: str | None) -> int:
        """How many of a text's first tokens the pooling leaves out."""
        return 0 if self.pools_prompts else self.tokenizer.prompt_length(language)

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
        batch = batch if batch.restore.device == self.device else batch.on(self.device)
        if self.recompute and torch.is_grad_enabled():
            results = [recomputed(partial(self._run, chunk, token_layer), chunk.ids) for chunk in batch.chunks]
        else:
            results = [self._run(chunk, token_layer) for chunk in batch.chunks]
        vectors = self.apply_head(torch.cat([pooled for pooled, _ in results]), raw * self._language_modules)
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
                pooled, states = self._run(chunk.on(self.device), layer)
                vectors = self.apply_head(pooled, self._language_modules)
            rows = (row for group in states for row in group.cpu())
            for vector, row in zip(vectors.cpu(), rows, strict=True):
                index = next(indices)
                yield index, vector, row[: len(sequences[index])]

    def _run(self, chunk: Chunk, token_layer: int | None = None) -> tuple[Tensor, list[Tensor]]:
        """The chunk's pooled vectors, and each group's states at `token_layer`."""
        compact = self.compact and self.training and self.device.type == "cpu"
        last, kept = token_states(self.backbone, chunk, token_layer, compact)
        masks = chunk.groups(chunk.real if chunk.pooled is None else chunk.pooled)
        return torch.cat([pool(states, mask, self.pooling) for states, mask in zip(last, masks, strict=True)]), kept
