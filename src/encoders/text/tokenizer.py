"""Texts to token ids, with a prompt for each language or column."""

import json
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import xxhash

from ...errors import InputError

# No token is this long, so cutting here first changes nothing and bounds the work on a huge text.
_CHARACTERS_PER_TOKEN = 100
# A fast tokenizer keeps the length limit of a call as its own state, which another thread's call would change.
_one_call_at_a_time = threading.Lock()
_EXAMPLES = 8
_PROBE = "Which pieces does this text get? أيّ قطع؟"
TOO_FEW_ROWS = (
    "The tokenizer has {tokens:,} tokens, but the model's table has {rows:,} rows. Call resize_token_embeddings on the "
    "model and save it again, or restore its own tokenizer."
)


class Tokenizer:
    """
    Args:
        tags: A token to put before each text of a language, with a space after it.
        default_prompt: Text to put before a text whose language has neither a tag nor a prompt.
        prompts: Text to put before each text of a language or a column, exactly as it is.
        rows: Of the model's token table.

    Attributes:
        examples: The first few texts that came with each tag or prompt, and under None those that came with none.
    """

    adds_special_tokens = True

    def __init__(
        self,
        pretrained: Any,
        tags: Mapping[str, str],
        max_length: int,
        default_prompt: str = "",
        prompts: Mapping[str, str] | None = None,
        rows: int | None = None,
    ) -> None:
        if not is_mapping_of_texts(tags):
            raise InputError(f"encoder.tags is {tags!r}. Give a tag for each language, as in {{ar:'>>ara<<'}}.")
        self.pretrained, self.max_length, self.default_prompt = pretrained, max_length, default_prompt
        self.tags = {language: tag for language, tag in tags.items() if tag}
        self.prompts = dict(prompts or {})
        self._too_few_rows = rows if rows is not None and rows < len(pretrained) else None
        self.examples: dict[str | None, list[str]] = {}
        self.pad_id: int = pretrained.pad_token_id or 0
        self.unknown_id: int | None = pretrained.unk_token_id
        for language, tag in self.tags.items():
            if self.unknown_id in self._split([tag], "", max_length)[0]:
                raise InputError(f"The tokenizer does not know the tag {tag!r} of {language}. Change encoder.tags.")

    @property
    def named_prompts(self) -> dict[str, str]:
        """The text of each tag and each prompt."""
        return {language: f"{tag} " for language, tag in self.tags.items()} | self.prompts

    def __call__(
        self, texts: Sequence[str], language: str | None = None, max_length: int | None = None
    ) -> list[list[int]]:
        if not len(texts):
            return []
        self.examples.setdefault(language if language in self.named_prompts else None, list(texts[:_EXAMPLES]))
        sequences, rows = self._ids(texts, language, max_length or self.max_length), self._too_few_rows
        if rows is not None and any(token >= rows for sequence in sequences for token in sequence):
            raise InputError(TOO_FEW_ROWS.format(tokens=len(self.pretrained), rows=rows))
        return sequences

    def _ids(self, texts: Sequence[str], language: str | None, limit: int) -> list[list[int]]:
        with _one_call_at_a_time:
            return self._split([text[: limit * _CHARACTERS_PER_TOKEN] for text in texts], self.prompt(language), limit)

    def _split(self, texts: list[str], prompt: str, limit: int) -> list[list[int]]:
        return self.pretrained(
            [prompt + text for text in texts],
            add_special_tokens=self.adds_special_tokens,
            truncation=True,
            max_length=limit,
            return_attention_mask=False,
            return_token_type_ids=False,
        )["input_ids"]

    def prompt(self, language: str | None) -> str:
        return self.default_prompt if language is None else self.named_prompts.get(language, self.default_prompt)

    def prompt_length(self, language: str | None) -> int:
        """The tokens that sentence-transformers counts as the prompt: an opening special token too."""
        if not self.prompt(language):
            return 0
        (alone,) = self._ids([""], language, self.max_length)
        return len(alone) - (alone[-1] in self.pretrained.all_special_ids)

    def own_tokens(self, language: str) -> slice:
        """The part of a sequence that is neither a special token nor the prompt."""
        empty, filled = self._ids(["", "a"], language, self.max_length)
        before = _shared_start(empty, filled)
        after = _shared_start(empty[before:][::-1], filled[before:][::-1])
        return slice(before, -after or None)

    def fingerprint(self) -> str:
        """Changes whenever the ids of some text would."""
        if self.pretrained.is_fast:
            rules = json.loads(self.pretrained.backend_tokenizer.to_str()) | {"truncation": None, "padding": None}
        else:
            rules = self.pretrained.get_vocab()
        probed = self._ids([_PROBE], None, self.max_length)
        settings = [rules, probed, self.named_prompts, self.max_length, self.default_prompt]
        return xxhash.xxh3_128_hexdigest(json.dumps(settings).encode())


class StaticTokenizer(Tokenizer):
    adds_special_tokens = False


class ModulesTokenizer(Tokenizer):
    """For a model whose first module does more than call its tokenizer, such as filling in a chat template."""

    module: Any

    def _split(self, texts: list[str], prompt: str, limit: int) -> list[list[int]]:
        padded = self.module.preprocess(texts, prompt=prompt or None, max_length=limit)
        masks = padded["attention_mask"].bool()
        return [ids[mask].tolist() for ids, mask in zip(padded["input_ids"], masks, strict=True)]

    def prompt_length(self, language: str | None) -> int:
        return self.module.preprocess([_PROBE], prompt=self.prompt(language) or None).get("prompt_length", 0)


def _shared_start(first: list[int], second: list[int]) -> int:
    differing = (place for place, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(first), len(second)))


def is_mapping_of_texts(value: Any) -> bool:
    return isinstance(value, Mapping) and all(isinstance(text, str | None) for text in value.values())
