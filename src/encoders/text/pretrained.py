"""Loading a pretrained model, by name or folder, as a SentenceTransformer, and saving one."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.utils.logging import set_tqdm_hook

from ...errors import InputError, RunError, require_extra
from ...storage.weights import require_finite
from . import bundled
from .backbones import token_rows
from .base import backbone_of
from .lora import merged, with_stored_adapter
from .model_files import ModelFiles, full_name, is_model_name
from .tokenizer import TOO_FEW_ROWS

_HEAD_MODULES = ("Dense", "Normalize", "LayerNorm", "Dropout")
_MODULES = ("Transformer", "StaticEmbedding", "Pooling", *_HEAD_MODULES)
# Given a whole model of these types, sentence-transformers loads none of its weights and does not say so.
_TRANSLATORS = ("marian", "m2m_100", "pegasus", "pegasus_x", "blenderbot", "blenderbot-small")


@contextmanager
def without_weight_bars() -> Iterator[None]:
    """Reading and writing weights is quick. A download keeps its bar."""
    previous = set_tqdm_hook(lambda make, arguments, named: make(*arguments, **named | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(previous)


@without_weight_bars()
def load_pretrained(name: str, dtype: torch.dtype = torch.float32) -> SentenceTransformer:
    if bundled.is_bundled(name):
        model = load_pretrained(bundled.base_name(), dtype)
        bundled.apply_adapters(model[0].auto_model, name)
        return model
    source = full_name(name)
    local = Path(source).exists()
    if not is_model_name(source):
        raise InputError(f"{name}: no such model folder. Check the path; a run that shipped keeps its model in final/.")
    try:
        model = _load_any_family(source, dtype)
        if local:
            _require_whole(model, name)
        _require_a_row_for_each_token(model, name)
        return model
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        cause = (str(error).splitlines() or [type(error).__name__])[0]
        if local:
            raise InputError(
                f"{name} is no whole model folder ({cause}). Name a run's final/ or a saved model."
            ) from error
        raise InputError(
            f"The model {name} could not be downloaded ({cause}). Check its name and the network. To use a local "
            f"folder, run `hf download {source} --local-dir FOLDER` where the Hub is reachable, then pass FOLDER as "
            "--model or encoder.name."
        ) from error


@without_weight_bars()
def save_pretrained(model: SentenceTransformer, folder: Path) -> None:
    device = model.device
    try:
        # From the CPU, where safetensors can tell tied weights by their storage whatever the accelerator is.
        with merged(model.cpu()):
            model.save(str(folder), create_model_card=False)
    except Exception as error:  # tokenizers reports a full disk as a bare Exception
        raise RunError(f"{folder} could not be written ({error}). Check its permissions and free space.") from error
    finally:
        model.to(device)


def _require_whole(model: SentenceTransformer, name: str) -> None:
    # Without its vocabulary file, transformers makes a tokenizer of special tokens alone, and says nothing.
    tokenizer, is_static = model.tokenizer, isinstance(model[0], StaticEmbedding)
    if not is_static and len(tokenizer) - len(tokenizer.added_tokens_decoder) <= 1:  # SentencePiece keeps its word mark
        raise InputError(f"{name} is no whole model folder: its tokenizer.json is missing. Copy the folder again.")
    require_finite(model.named_parameters(), name)


def _require_a_row_for_each_token(model: SentenceTransformer, name: str) -> None:
    """Some published models have a special token without a row, such as one for images, which no text needs."""
    if isinstance(model[0], StaticEmbedding):
        tokens, unneeded = model.tokenizer.get_vocab_size(), set()
    else:
        tokenizer, added = model.tokenizer, model.tokenizer.added_tokens_decoder
        tokens, needed = len(tokenizer), {tokenizer.pad_token_id, tokenizer.unk_token_id, *tokenizer("")["input_ids"]}
        unneeded = {number for number, token in added.items() if token.special} - needed
    rows = token_rows(backbone_of(model))
    if set(range(rows, tokens)) - unneeded:
        raise InputError(f"{name}: {TOO_FEW_ROWS.format(tokens=tokens, rows=rows)}")


def _load_any_family(source: str, dtype: torch.dtype) -> SentenceTransformer:
    files = ModelFiles(source)
    modules = files.json("modules.json") or []
    _require_known_modules(files, modules)
    if modules and modules[0]["type"].endswith(".StaticEmbedding"):
        return SentenceTransformer(source, device="cpu", trust_remote_code=False).to(dtype)
    subfolder = modules[0]["path"] if modules else ""
    if adapter := files.json("adapter_config.json"):
        model = _load_adapter(source, adapter["base_model_name_or_path"], dtype, has_modules=bool(modules))
    else:
        config = AutoConfig.from_pretrained(source, subfolder=subfolder, trust_remote_code=False)
        is_whole = config.model_type in _TRANSLATORS and not (config.architectures or [""])[0].endswith("Encoder")
        model = _translators_encoder(source, dtype) if is_whole else _load(source, dtype)
    _pad_as_in_training(model.tokenizer)
    return model


def _pad_as_in_training(tokenizer: Any) -> None:
    """A decoder's tokenizer may have no padding token, or pad on the left, which shifts a text's positions."""
    tokenizer.padding_side = "right"
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token


def _load_adapter(source: str, base: str, dtype: torch.dtype, has_modules: bool) -> SentenceTransformer:
    require_extra("lora", f"The adapter in {source}")
    try:
        model = load_pretrained(base, dtype)
    except InputError as error:
        raise InputError(f"{source} is an adapter, whose base model is needed. {error}") from error
    _require_no_lost_tokens(source, model, has_modules)
    backbone = with_stored_adapter(model[0].auto_model, source)
    if has_modules:  # sentence-transformers saved it, with a tokenizer, a pooling and prompts of its own
        model = _load(source, dtype)
    model[0].model = backbone
    return model


def _require_no_lost_tokens(source: str, base: SentenceTransformer, has_modules: bool) -> None:
    """An adapter reads texts with its base's tokenizer and table, unless sentence-transformers saved it."""
    if ModelFiles(source).json("tokenizer_config.json") is None:
        return
    own, rows = AutoTokenizer.from_pretrained(source).get_vocab(), token_rows(backbone_of(base))
    added = sorted(own.items() - base.tokenizer.get_vocab().items(), key=lambda token: token[1])
    if added and (not has_modules or added[-1][1] >= rows):
        named = ", ".join(repr(token) for token, _ in added[:5]) + (" and more" if len(added) > 5 else "")
        raise InputError(
            f"The adapter in {source} was trained with added tokens that its base model lacks: {named}. Merge it "
            "with peft's merge_and_unload, save the model with its tokenizer, and name that folder."
        )


def _load(source: str, dtype: torch.dtype) -> SentenceTransformer:
    # On CUDA, transformers would otherwise fetch kernels from the Hub at each switch between train and eval mode.
    settings = {"dtype": dtype, "use_kernels": False}
    return SentenceTransformer(source, device="cpu", trust_remote_code=False, model_kwargs=settings)


def _translators_encoder(source: str, dtype: torch.dtype) -> SentenceTransformer:
    translator = AutoModelForSeq2SeqLM.from_pretrained(source, dtype=torch.float32, use_kernels=False)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        translator.model.encoder.save_pretrained(folder)
        AutoTokenizer.from_pretrained(source).save_pretrained(folder)
        return _load(folder, dtype)


def _require_known_modules(files: ModelFiles, modules: list[dict[str, Any]]) -> None:
    """sentence-transformers imports the classes that a folder names, so check them first."""
    source = files.source
    for module in modules:
        named = module["type"]
        allowed = named.startswith("sentence_transformers.") and named.rpartition(".")[2] in _MODULES
        if allowed and named.endswith(".Dense"):
            named = (files.json(f"{module['path']}/config.json") or {}).get("activation_function")
            allowed = named is None or named.startswith("torch.nn.")
        if not allowed:
            raise InputError(f"{source} names the class {named}. Use a model made of {', '.join(_MODULES)} modules.")
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    body = [kind for kind in kinds if kind not in _HEAD_MODULES]
    if kinds and (body not in (["Transformer", "Pooling"], ["StaticEmbedding"]) or kinds[: len(body)] != body):
        raise InputError(
            f"{source} is made of {', '.join(kinds)}. Use a dense model, which begins with a Transformer and its "
            "Pooling, or with a StaticEmbedding."
        )
