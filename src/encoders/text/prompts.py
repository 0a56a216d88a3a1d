"""Prompts and tags: which of them an encoder begins with, and how a model folder stores them."""

from collections.abc import Collection, Mapping
from typing import Any, Protocol

from ...errors import InputError
from .tokenizer import Tokenizer, is_mapping_of_texts

DEFAULT = "default"


class HasPrompts(Protocol):
    """As a SentenceTransformer has."""

    prompts: dict[Any, str]
    default_prompt_name: str | None


def choose_prompts(
    model: HasPrompts, manifest: Mapping[str, Any], tags: Any, prompts: Any
) -> tuple[Mapping[str, str], str, dict[str, str]]:
    """The tags, the default prompt and the named prompts. For None, those of the model's folder are kept."""
    if prompts is None:
        prompts = {name: text for name, text in manifest.get("prompts", {}).items() if name not in (tags or ())}
    if not is_mapping_of_texts(prompts):
        raise InputError(f"encoder.prompts is {prompts!r}. Give a text for each column, as in {{question:'query: '}}.")
    named = {name: text for name, text in prompts.items() if text is not None}
    if isinstance(tags, Mapping) and (both := [name for name in named if tags.get(name)]):
        raise InputError(f"encoder.tags and encoder.prompts both name {both[0]}. Leave out one of them.")
    if DEFAULT in named:
        model.prompts[DEFAULT], model.default_prompt_name = named.pop(DEFAULT), DEFAULT
    if tags is None:
        tags = {name: tag for name, tag in manifest.get("tags", {}).items() if name not in named}
    return tags, model.prompts.get(model.default_prompt_name) or "", named


def store_prompts(model: HasPrompts, tokenizer: Tokenizer) -> dict[str, Any]:
    """Give the model the tokenizer's prompts, and return the manifest's fields for them."""
    named = tokenizer.named_prompts
    if model.default_prompt_name in named:  # a column takes its name, but texts of no column keep its text
        model.prompts[DEFAULT], model.default_prompt_name = tokenizer.default_prompt, DEFAULT
    model.prompts.update(named)
    return {"tags": tokenizer.tags, "own_prompt": True, "prompts": tokenizer.prompts}


def require_prompts_among(encoder: Any, names: Collection[str]) -> None:
    """Refuse a prompt that was asked for, and that no text of the task would get."""
    if unused := sorted(getattr(encoder, "prompts_to_train", set()) - set(names)):
        choices = ", ".join([*sorted(names), DEFAULT])
        raise InputError(f"encoder.prompts names {unused[0]}, which this task never encodes. Choose from: {choices}.")
