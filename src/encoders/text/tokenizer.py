"""Texts to token ids, with a tag for each language."""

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


class Tokenizer:
    """
    Args:
        tags: Text to put before each sentence of a language.
        default_prompt: Text to put before a sentence whose language has no tag.

    Attributes:
        examples: The first few texts that came with each tag, and under None those that came with none.
    """

    def __init__(self, pretrained: Any, tags: Mapping[str, str], max_length: int, default_prompt: str = "") -> None:
        if not isinstance(tags, Mapping) or not all(isinstance(tag, str | None) for tag in tags.values()):
            raise InputError(f"encoder.tags is {tags!r}. Give a tag for each language, as in {{ar:'>>ara<<'}}.")
        self.pretrained, self.max_length, self.default_prompt = pretrained, max_length, default_prompt
        self.tags = {language: tag for language, tag in tags.items() if tag}
        self.examples: dict[str | None, list[str]] = {}
        self.pad_id: int = pretrained.pad_token_id or 0
        self.unknown_id: int | None = pretrained.unk_token_id
        for language, tag in self.tags.items():
            if self.unknown_id in pretrained(tag)["input_ids"]:
                raise InputError(f"The tokenizer does not know the tag {tag!r} of {language}. Change encoder.tags.")

    def __call__(
        self, texts: Sequence[str], language: str | None = None, max_length: int | None = None
    ) -> list[list[int]]:
        if not len(texts):
            return []
        self.examples.setdefault(language if language in self.tags else None, list(texts[:_EXAMPLES]))
        return self._ids(texts, language, max_length or self.max_length)

    def _ids(self, texts: Sequence[str], language: str | None, limit: int) -> list[list[int]]:
        prompt = self.prompt(language)
        prompted = [prompt + text[: limit * _CHARACTERS_PER_TOKEN] for text in texts]
        with _one_call_at_a_time:
            return self.pretrained(
                prompted, truncation=True, max_length=limit, return_attention_mask=False, return_token_type_ids=False
            )["input_ids"]

    def prompt(self, language: str | None) -> str:
        return f"{self.tags[language]} " if language in self.tags else self.default_prompt

    def prompt_length(self, language: str | None) -> int:
        """The tokens that sentence-transformers counts as the prompt: an opening special token too."""
        if not self.prompt(language):
            return 0
        (alone,) = self._ids([""], language, self.max_length)
        return len(alone) - (alone[-1] in self.pretrained.all_special_ids)

    def own_tokens(self, language: str) -> slice:
        """The part of a sequence that is neither a special token nor the tag."""
        (empty,) = self._ids([""], language, self.max_length)
        return slice(len(empty) - 1, -1)

    def fingerprint(self) -> str:
        """Changes whenever the ids of some text would."""
        if self.pretrained.is_fast:
            rules = json.loads(self.pretrained.backend_tokenizer.to_str()) | {"truncation": None, "padding": None}
        else:
            rules = [self.pretrained.get_vocab(), self._ids([_PROBE], None, self.max_length)]
        return xxhash.xxh3_128_hexdigest(json.dumps([rules, self.tags, self.max_length, self.default_prompt]).encode())
