"""Splitting a little text with a large Unigram vocabulary, without waiting for all of that to be indexed.

tokenizers takes half a second and 250 MB for the 250,000 pieces of XLM-R. But only a piece that occurs in a text can be
in its best split, so a tokenizer of those pieces alone splits it the same.
"""

from collections.abc import Callable
from typing import Any

from pydantic_core import to_json
from tokenizers import Tokenizer

_FEWEST_PIECES = 50_000
# Past this much text in all, the whole vocabulary is the quicker. A call costs as much as some thousand characters.
_MOST_CHARACTERS, _CHARACTERS_A_CALL = 500_000, 10_000


class Pieces:
    """`rules` are those of a `tokenizer.json`, and `build` makes a tokenizer from such a file's bytes."""

    def __init__(self, rules: dict[str, Any], build: Callable[[bytes], Tokenizer]) -> None:
        self._rules, self._build, self._characters = rules, build, 0
        self._vocabulary, self._unknown = rules["model"]["vocab"], rules["model"]["unk_id"]
        pieces, scores = ([entry[column] for entry in self._vocabulary] for column in (0, 1))
        self._ids, self._longest = dict(zip(pieces, range(len(pieces)), strict=True)), max(map(len, pieces))
        self._rarest = scores.index(min(scores))  # an unknown character's score is counted from it
        self._splitter = self._of(set())

    @staticmethod
    def suit(rules: dict[str, Any]) -> bool:
        model = rules["model"]
        is_unigram = isinstance(model["vocab"], list) and not model.get("byte_fallback")
        is_plain = rules["pre_tokenizer"] is not None and all(token["special"] for token in rules["added_tokens"])
        return is_unigram and is_plain and len(model["vocab"]) >= _FEWEST_PIECES

    def tokenizer_for(self, texts: list[str]) -> Tokenizer | None:
        """None if the whole vocabulary is needed, or is the quicker from now on."""
        self._characters += _CHARACTERS_A_CALL + sum(map(len, texts))
        if self._characters > _MOST_CHARACTERS:
            return None
        normalizer, split = self._splitter.normalizer, self._splitter.pre_tokenizer.pre_tokenize_str
        normalised = [normalizer.normalize_str(text) for text in texts] if normalizer else texts
        whole = "\n".join([*texts, *normalised])
        if any(token["content"] in whole for token in self._rules["added_tokens"]):
            return None
        parts = {
            word[start:end]
            for word in {word for text in normalised for word, _ in split(text)}
            for start in range(len(word))
            for end in range(start + 1, min(start + self._longest, len(word)) + 1)
        }
        return self._of({self._ids[part] for part in parts if part in self._ids})

    def ids_of(self, tokens: list[str]) -> list[int]:
        """In the whole vocabulary."""
        return [self._ids.get(token, self._unknown) for token in tokens]

    def _of(self, ids: set[int]) -> Tokenizer:
        kept = [self._vocabulary[each] for each in (self._unknown, *sorted({*ids, self._rarest} - {self._unknown}))]
        model = self._rules["model"] | {"vocab": kept, "unk_id": 0}
        return self._build(to_json(self._rules | {"model": model, "added_tokens": []}))
