"""Which files are nearkin's own: the parts of a model, a run or a database, and those that it named and wrote."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .atomic import write_text
from .manifest import MANIFEST, read_json, sha256_of, write_json

# Those of sentence-transformers, of transformers' models and tokenizers, and our own.
_OF_A_MODEL = re.compile(
    r"(nearkin|modules|config|config_sentence_transformers|\w+_config|tokenizer|special_tokens_map|added_tokens|vocab"
    r"|target_vocab|adapter)\.json|(vocab|merges)\.txt|(spiece|tokenizer|sentencepiece[\w.]*)\.model|(source|target)\.spm"
    r"|(model(-\d+-of-\d+)?|heads|language_means|link_model|adapter\w*)\.safetensors(\.index\.json)?"
    r"|chat_template\.jinja|pytorch_model\.bin|README\.md|LICENSE(\.\w+)?"
)
_OF_A_RUN = re.compile(
    r"config\.yaml|metrics\.csv|result\.json|dev_details\.json|report\.html|summary\.(csv|png)|optimization_results\.yaml"
)
_MARKS = (MANIFEST, "modules.json", "model.safetensors", ".sweep")


def is_database(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(16) == b"SQLite format 3\0"


def whole_of(path: Path) -> Path | None:
    """The model, run or database that a file of this name is a part of, or would become one of."""
    path = path.resolve()
    database = path.with_name(re.sub(r"-(journal|wal|shm)$", "", path.name) or path.name)
    if database.is_file() and is_database(database):
        return database
    for folder in path.parents[:2]:
        if any((folder / mark).exists() for mark in _MARKS):
            is_in_a_module = path.parent == folder or re.fullmatch(r"\d+_\w+|onnx|checkpoints", path.parent.name)
            is_a_run = (folder / "config.yaml").exists() or (folder / ".sweep").exists()
            is_named_so = (
                _OF_A_MODEL.fullmatch(path.name)
                or path.suffix in (".ckpt", ".onnx", ".safetensors")
                or (is_a_run and _OF_A_RUN.fullmatch(path.name))
            )
            if (is_in_a_module and is_named_so) or path.relative_to(folder).as_posix() in _recorded(folder):
                return folder
    return None


def files_of_model(folder: Path) -> list[Path]:
    """Relative to `folder`. A task may have written more beside the encoder's, which the manifest lists."""
    modules = (
        [each["path"] for each in read_json(folder / "modules.json")] if (folder / "modules.json").is_file() else []
    )
    found = [file for module in {"", *modules} for file in (folder / module).glob("**/*" if module else "*")]
    named = {file for file in found if _OF_A_MODEL.fullmatch(file.name)} | {folder / name for name in _recorded(folder)}
    inside = (file.relative_to(folder) for file in named if file.is_file() and file.is_relative_to(folder))
    return sorted(file for file in inside if ".." not in file.parts)


def record_other_files(folder: Path) -> None:
    """Call this while the folder holds only what was written for the model."""
    everything = {file.relative_to(folder) for file in folder.rglob("*") if file.is_file()}
    if others := sorted(file.as_posix() for file in everything.difference(files_of_model(folder))):
        write_json(folder / MANIFEST, read_json(folder / MANIFEST) | {"other_files": others})


def _recorded(folder: Path) -> list[str]:
    manifest = read_json(folder / MANIFEST) if (folder / MANIFEST).is_file() else {}
    return [*manifest.get("checksums", ()), *manifest.get("other_files", ())] if isinstance(manifest, dict) else []


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nearkin")


def _record_of(path: Path) -> Path:
    return cache_folder() / "written" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()


def note_as_written(paths: Iterable[Path]) -> None:
    with suppress(OSError):  # without the record, the file is only refused the next time
        for path in filter(Path.is_file, paths):
            write_text(_record_of(path), sha256_of(path))


def is_as_written(path: Path) -> bool:
    """False too if it was changed since."""
    return _record_of(path).is_file() and _record_of(path).read_text() == sha256_of(path)
