"""The parts of a sentence transformer: a transformer and its pooling, or else a static table, and then a head."""

from collections.abc import Sequence

from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, StaticEmbedding


def _is_static(model: SentenceTransformer) -> bool:
    return isinstance(model[0], StaticEmbedding)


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
