"""Loading a model of the BERT family with torch, tokenizers and safetensors alone, to use it and not to train it."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file

from ...storage.weights import load_weights, require_finite
from . import backbones, bundled
from .base import SentenceEncoder, checked_manifest, stored_means
from .bert import Bert
from .forward import FAMILIES, runs_unpadded
from .model_files import ModelFiles, full_name, is_model_name
from .prompts import choose_prompts
from .quick_modules import ON_TEXT, ON_VECTORS, Dense, Normalize, Pooling, SentenceTransformer, Transformer
from .stored_tokenizer import NotQuick, StoredTokenizer
from .tokenizer import Tokenizer

_POOLINGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


def load_encoder(name: str | Path, own_prompt: bool = True) -> SentenceEncoder:
    """A model to encode with, in fp32 on the CPU. Any that is not plain, or not whole, is left to `TextEncoder`."""
    try:
        return QuickEncoder(str(name), own_prompt).eval()
    except (NotQuick, OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError):
        from .encoder import TextEncoder

        return TextEncoder(str(name), own_prompt=own_prompt).eval()


class QuickEncoder(SentenceEncoder):
    """It gives the vectors of `TextEncoder(name)`, or raises `NotQuick`.

    >>> QuickEncoder("all-MiniLM-L6-v2").encode(["A first text.", "A second."]).shape
    torch.Size([2, 384])
    """

    def __init__(self, name: str, own_prompt: bool = True) -> None:
        super().__init__()
        self.name = full_name(name)
        source = full_name(bundled.base_name()) if bundled.is_bundled(self.name) else self.name
        _require(is_model_name(source))
        files = ModelFiles(source)
        modules = [(each["type"], each["path"]) for each in files.json("modules.json") or ()]
        kinds = [kind.rpartition(".")[2] for kind, _ in modules if kind.startswith("sentence_transformers.")]
        _require(len(kinds) == len(modules) and kinds[:2] == ["Transformer", "Pooling"] and not modules[0][1])
        bert = _read_bert(files)
        if bundled.is_bundled(self.name):
            bundled.apply_adapters(bert, self.name)
        self.pooling, self.pools_prompts = _read_pooling(files.json(f"{modules[1][1]}/config.json"))
        head = [_read_head(files, kinds[i], modules[i][1]) for i in range(2, len(modules))]

        about, stored = files.json("config_sentence_transformers.json") or {}, checked_manifest(self.name)
        _require(about.get("model_type", "SentenceTransformer") == "SentenceTransformer")
        _require(about.get("truncate_dim") is None)
        self.prompts, self.default_prompt_name = about.get("prompts", {}), about.get("default_prompt_name")
        if not (own_prompt and stored.get("own_prompt", True)):
            self.default_prompt_name, self.pools_prompts = None, True
        pooling = Pooling(bert.config.hidden_size, self.pooling, self.pools_prompts)
        self.model = SentenceTransformer(Transformer(bert), pooling, *head)
        self.means, self._language_modules = stored_means(self.name), stored.get("language_modules", 0)
        self.capacity = backbones.position_limit(bert)
        self.tokenizer = self._read_tokenizer(files, stored)

    def _read_tokenizer(self, files: ModelFiles, stored: dict[str, Any]) -> Tokenizer:
        settings = files.json("sentence_bert_config.json") or {}
        max_length = settings.pop("max_seq_length", None)
        _require(all(value == ON_TEXT.get(key, False) for key, value in settings.items()))
        pieces = StoredTokenizer(files, self.backbone.config.model_type)
        _require(len(pieces) <= backbones.token_rows(self.backbone))
        max_length = min(max_length or pieces.model_max_length or self.capacity, self.capacity)
        tags, default_prompt, named = choose_prompts(self, stored, None, None)
        return Tokenizer(pieces, tags, max_length, default_prompt, named)


def _require(is_plain: object) -> None:
    if not is_plain:
        raise NotQuick


def _existing(files: ModelFiles, file: str) -> Path:
    if (path := files.path(file)) is None:
        raise NotQuick
    return path


def _read_bert(files: ModelFiles) -> Bert:
    config = files.json("config.json")
    _require(config["model_type"] in FAMILIES and config["hidden_act"] == "gelu")
    _require(not config.get("quantization_config") and files.path("adapter_config.json") is None)
    bert = Bert(config, load_file(_existing(files, "model.safetensors")))
    _require(runs_unpadded(bert))
    if files.is_local:
        require_finite(bert.named_parameters(), files.source)
    return bert


def _read_pooling(settings: dict[str, Any]) -> tuple[str, bool]:
    modes = [settings["pooling_mode"]] if "pooling_mode" in settings else [*filter(settings.get, _POOLINGS)]
    _require(len(modes) == 1 and isinstance(modes[0], str) and modes[0] in (*_POOLINGS, *_POOLINGS.values()))
    return _POOLINGS.get(modes[0], modes[0]), settings.get("include_prompt", True)


def _read_head(files: ModelFiles, kind: str, folder: str) -> Dense | Normalize:
    _require(kind in ("Dense", "Normalize"))
    settings = files.json(f"{folder}/config.json") or {}
    weights = f"{folder}/model.safetensors"
    module = Dense(settings, load_weights(_existing(files, weights))) if kind == "Dense" else Normalize()
    _require(module.settings == ON_VECTORS | settings)
    return module
