"""A model's `tokenizer.json`, made to give the ids that it gives in transformers."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import tokenizers
from pydantic_core import from_json
from tokenizers import models, normalizers, pre_tokenizers

from .model_files import ModelFiles
from .unigram import Pieces

_AS_STORED = ("PreTrainedTokenizer", "TokenizersBackend")
_USUAL_CLASSES = {"bert": "BertTokenizer", "roberta": "RobertaTokenizer", "xlm-roberta": "XLMRobertaTokenizer"}
_MODELS = {"BertTokenizer": "WordPiece", "RobertaTokenizer": "BPE", "XLMRobertaTokenizer": "Unigram"}
_BERTS_TOKENS = {"unk_token": "[UNK]", "pad_token": "[PAD]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
_ROBERTAS_TOKENS = {"unk_token": "<unk>", "pad_token": "<pad>", "cls_token": "<s>", "sep_token": "</s>"}
# With any of these, transformers does more than `StoredTokenizer` does.
_NOT_FOLLOWED = ("add_bos_token", "add_eos_token", "split_special_tokens", "chat_template", "auto_map")


class NotQuick(Exception):
    """The model has something that only transformers and sentence-transformers can load."""


class StoredTokenizer:
    """It has those members of transformers' tokenizers that `Tokenizer` uses."""

    is_fast = True

    def __init__(self, files: ModelFiles, model_type: str) -> None:
        settings, path = files.json("tokenizer_config.json") or {}, files.path("tokenizer.json")
        if "added_tokens_decoder" not in settings:  # as transformers saved them before it had that key
            settings |= files.json("special_tokens_map.json") or {}
        kind = (settings.get("tokenizer_class") or _USUAL_CLASSES[model_type]).removesuffix("Fast")
        if path is None or kind not in (*_AS_STORED, *_MODELS) or any(map(settings.get, _NOT_FOLLOWED)):
            raise NotQuick
        if kind in _MODELS:
            settings = (_BERTS_TOKENS if kind == "BertTokenizer" else _ROBERTAS_TOKENS) | settings
        self._kind, self._settings, self._stored = kind, settings, path.read_bytes()
        rules = from_json(self._stored, cache_strings=False)
        self._added = {token["content"]: token["id"] for token in rules["added_tokens"]}
        self._size = max(len(rules["model"]["vocab"]), 1 + max(self._added.values()))
        special = {name: _content(token) for name, token in settings.items() if name.endswith("_token") and token}
        if {*special.values(), *_listed(settings)} - self._added.keys():
            raise NotQuick
        self.pad_token_id, self.unk_token_id = self._added[special["pad_token"]], self._added[special["unk_token"]]
        self.all_special_ids = [self._added[token] for token in special.values()]
        self.model_max_length: Any = settings.get("model_max_length")
        self._cut_from = (
            settings.get("truncation_side") or (rules["truncation"] or {}).get("direction", "right").lower()
        )
        self._pieces = Pieces(rules, self._built) if Pieces.suit(rules) else None
        self([""], self._size, True)  # so that a file which cannot serve is refused now

    def __len__(self) -> int:
        return self._size

    @cached_property
    def backend_tokenizer(self) -> tokenizers.Tokenizer:
        return self._built(self._stored)

    def __call__(self, texts: list[str], max_length: int, add_special_tokens: bool, **_: Any) -> dict[str, Any]:
        small = self._pieces and self._pieces.tokenizer_for(texts)
        if small is None:
            self._pieces = None
        backend = small or self.backend_tokenizer
        backend.enable_truncation(max_length, direction=self._cut_from)
        if self._pieces is None:
            encoded = backend.encode_batch_fast(texts, add_special_tokens=add_special_tokens)
            return {"input_ids": [each.ids for each in encoded]}
        encoded = backend.encode_batch(texts, add_special_tokens=add_special_tokens)
        return {"input_ids": [self._pieces.ids_of(each.tokens) for each in encoded]}

    def _built(self, stored: bytes) -> tokenizers.Tokenizer:
        backend = tokenizers.Tokenizer.from_buffer(stored)
        backend.no_padding()
        if self._kind in _MODELS:
            _rebuild(backend, stored, self._kind, self._settings)
        return backend


def _rebuild(backend: tokenizers.Tokenizer, stored: bytes, kind: str, settings: Mapping[str, Any]) -> None:
    """These classes take only the vocabulary from the file, and build the rest from `tokenizer_config.json`."""
    ends = [_content(settings["cls_token"]), _content(settings["sep_token"])]
    if type(backend.model).__name__ != _MODELS[kind] or backend.encode("").tokens != ends:
        raise NotQuick
    if kind == "BertTokenizer":
        backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        backend.normalizer = normalizers.BertNormalizer(
            handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
            strip_accents=settings.get("strip_accents"),
            lowercase=settings.get("do_lower_case", True),
        )
    elif kind == "RobertaTokenizer":
        backend.normalizer = None
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=settings.get("add_prefix_space", False))
    else:
        # tokenizers reads some scores a last digit apart from Python, which decides between two splits that tie.
        model = from_json(stored)["model"]
        backend.model = models.Unigram([*map(tuple, model["vocab"])], model["unk_id"])
        own = backend.normalizer
        steps = [own[i] for i in range(len(own))] if isinstance(own, normalizers.Sequence) else [own]
        backend.normalizer = next((step for step in steps if isinstance(step, normalizers.Precompiled)), None)
        mark = pre_tokenizers.Metaspace(prepend_scheme="always" if settings.get("add_prefix_space", True) else "never")
        backend.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), mark])


def _content(token: Any) -> str:
    return token["content"] if isinstance(token, dict) else token


def _listed(settings: Mapping[str, Any]) -> list[str]:
    """The further tokens that the settings name. transformers adds any that the file lacks."""
    names = ("added_tokens_decoder", "additional_special_tokens", "extra_special_tokens")
    lists = [settings.get(name) or [] for name in names]
    return [_content(token) for each in lists for token in (each.values() if isinstance(each, dict) else each)]
