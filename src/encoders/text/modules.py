"""The parts of a sentence transformer: a transformer and its pooling, or else a static table, and then a head."""

from collections.abc import Sequence
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, StaticEmbedding
from torch import Tensor, nn
from transformers import PreTrainedTokenizerFast

from .tokenizer import ModulesTokenizer, StaticTokenizer, Tokenizer

_LEAST_SHARE_OF_A_DIRECTION = 1e-3  # of the strongest, below which it is rounding


def _is_static(model: SentenceTransformer) -> bool:
    return isinstance(model[0], StaticEmbedding)


def tokenizer_of(module: Any, *settings: Any) -> Tokenizer:
    """One that gives the ids which a sentence transformer's first module would. `settings` are `Tokenizer`'s."""
    if isinstance(module, StaticEmbedding):
        unknown = getattr(module.tokenizer.model, "unk_token", None)
        return StaticTokenizer(PreTrainedTokenizerFast(tokenizer_object=module.tokenizer, unk_token=unknown), *settings)
    if "message" not in module.modality_config and not module.processing_kwargs:
        return Tokenizer(module.tokenizer, *settings)
    tokenizer = ModulesTokenizer(module.tokenizer, *settings)
    tokenizer.module = module
    return tokenizer


def pooling_mode(model: SentenceTransformer) -> str | Sequence[str]:
    return "mean" if _is_static(model) else model[1].get_config_dict()["pooling_mode"]


def pools_prompts(model: SentenceTransformer) -> bool:
    return _is_static(model) or model[1].include_prompt


def with_mean_pooling(model: SentenceTransformer) -> SentenceTransformer:
    """The same backbone, without the model's own pooling and head."""
    mean = [] if _is_static(model) else [Pooling(model[0].get_embedding_dimension(), "mean")]
    return SentenceTransformer(modules=[model[0], *mean], device="cpu")


def forget_default_prompt(model: SentenceTransformer) -> None:
    model.default_prompt_name = None
    if not _is_static(model):
        model[1].include_prompt = True


def limit_length(model: SentenceTransformer, max_length: int | None, capacity: int) -> int:
    """Make the model cut texts at `max_length` tokens, or at its own limit, also once it is saved. Returns that."""
    if not _is_static(model):
        model.max_seq_length = max_length or min(model.max_seq_length, capacity)
        return model.max_seq_length
    tokenizer = model[0].tokenizer
    max_length = max_length or (tokenizer.truncation or {}).get("max_length", capacity)
    tokenizer.enable_truncation(max_length)
    return max_length


def whole_dimension(model: SentenceTransformer) -> int:
    """The size of the last module's vectors, before the cut to `truncate_dim`."""
    with model.truncate_embeddings(None):
        return model.get_embedding_dimension()


def truncation_as_a_module(model: SentenceTransformer) -> list[nn.Module]:
    """`truncate_dim` cuts the last module's vectors, so modules that are added after it need the cut as one."""
    whole, kept = whole_dimension(model), model.get_embedding_dimension()
    if kept == whole:
        return []
    return [Dense(whole, kept, bias=False, activation_function=nn.Identity(), init_weight=torch.eye(kept, whole))]


def language_layer(means: Tensor) -> Dense:
    """Sends each of the [any, size] means to zero: it subtracts their average, and projects out their differences.

    Training on centred batches lets the languages' means drift apart. The aligner centres each document itself, and
    so skips this last layer. Plain sentence-transformers cannot, and would find far fewer translations without it.

    >>> layer = language_layer(torch.tensor([[3.0, 1.0], [1.0, 1.0]]))
    >>> layer.linear(torch.tensor([5.0, 3.0])).abs().round().tolist()
    [0.0, 2.0]
    """
    size, average = means.shape[1], means.mean(0)
    _, strengths, directions = torch.linalg.svd(means - average, full_matrices=False)
    directions = directions[strengths > _LEAST_SHARE_OF_A_DIRECTION * strengths[0]]
    weight = torch.eye(size) - directions.T @ directions
    with torch.random.fork_rng(devices=[]):  # an export must not move a training run's random state
        return Dense(size, size, activation_function=nn.Identity(), init_weight=weight, init_bias=-weight @ average)
