"""Making sure that an exported text encoder is served as it was scored."""

from collections.abc import Collection

import torch

from .encoder import TextEncoder

_TOLERANCE = 1e-3  # as a share of the largest entry


def reset_unused_prompts(encoder: TextEncoder, keep_tags: bool) -> Collection[str]:
    """Give each prompt that the encoder never saw the text that it did see, and return the names of those that change.

    The names stay, since `encode(prompt_name=...)` raises on one that is missing.
    """
    tokenizer, prompts = encoder.tokenizer, encoder.model.prompts
    stated = prompts | tokenizer.named_prompts
    if not keep_tags:
        tokenizer.tags = {name: tag for name, tag in tokenizer.tags.items() if name in tokenizer.examples}
        tokenizer.prompts = {name: text for name, text in tokenizer.prompts.items() if name in tokenizer.examples}
    unused = [name for name in stated if name not in tokenizer.named_prompts]
    prompts.update(dict.fromkeys(unused, tokenizer.default_prompt))
    return [name for name in unused if stated[name] and stated[name] != tokenizer.default_prompt]


def served_differently(encoder: TextEncoder) -> str | None:
    """Where plain sentence-transformers gives other vectors than the encoder did, for the texts that it has seen."""
    for language, texts in list(encoder.tokenizer.examples.items()):
        scored = encoder.encode(texts, language)
        served = encoder.model.encode(texts, prompt_name=language, convert_to_tensor=True, show_progress_bar=False)
        if not torch.allclose(served.cpu(), scored, rtol=0, atol=_TOLERANCE * float(scored.abs().max())):
            return "without a prompt name" if language is None else f"with the prompt {language!r}"
    return None
