"""`nearkin export`: a model or a checkpoint as a folder to serve, and how far that moved its vectors."""

import gc
import shutil
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from ..conversations.model import SentenceTransformerICP
from ..encoders.text import KIND, TextEncoder
from ..encoders.text.onnx_graph import FILE, encode_with_onnx, open_onnx, write_onnx
from ..errors import InputError, RunError
from ..metrics.drift import drift_figures
from ..reports.model_card import header_of_run, hub_header
from ..storage.atomic import atomic_folder, write_text
from ..storage.manifest import MANIFEST, read_manifest
from ..storage.run_folder import RunFolder
from ..tasks.base import Task
from ..training.export import export
from ..training.rescoring import after_scoring
from .stored_runs import StoredRun

_LOWEST_COSINE_WITHOUT_INT8 = 0.999


def export_model(
    source: str, output: Path, kind: str, texts: Sequence[str], arguments: Sequence[str] = ()
) -> dict[str, float]:
    """Write `output`, and return `drift_figures` on the texts.

    Args:
        source: A model's name or folder, a checkpoint, or a run.
        kind: `sentence-transformers`, `onnx` or `onnx-int8`.
        arguments: For a checkpoint, as in `StoredRun.open`.
    """
    path = Path(source).expanduser()
    if (path / MANIFEST).is_file() and read_manifest(path, KIND, "run")["kind"] == "run":
        path = RunFolder(path).final
        if not path.is_dir():
            raise InputError(f"{source} shipped no model. To export it anyway, name a file in its checkpoints/.")
    is_checkpoint = path.is_file() or path.suffix == ".ckpt"
    if arguments and not is_checkpoint:
        raise InputError(f"{arguments[0]} is no option of this command. Settings may follow only a checkpoint.")
    with atomic_folder(output) as folder:
        before = (
            _write_checkpoint(path, arguments, folder, texts) if is_checkpoint else _write_model(path, folder, texts)
        )
        figures = drift_figures(before, _convert(folder, kind, texts))
        if kind != "onnx-int8" and not figures["lowest_cosine"] > _LOWEST_COSINE_WITHOUT_INT8:
            raise RunError(
                f"The export gives other vectors, at a cosine of {figures['lowest_cosine']:.4f}, so it is not kept."
            )
        if kind != "sentence-transformers":
            card = (folder / "README.md").read_text(encoding="utf-8")
            moved = f"Its vectors have a mean cosine of {figures['mean_cosine']:.4f} to the weights' own."
            write_text(folder / "README.md", f"{card}\n## ONNX\n\n`{FILE}` is the export as {kind}. {moved}\n")
        gc.collect()  # Windows renames no folder while a model maps its files
    return figures


def _write_model(source: Path, folder: Path, texts: Sequence[str]) -> Tensor:
    encoder = TextEncoder.load(source.as_posix())
    if (source / MANIFEST).is_file():  # a task may have put files of its own beside the encoder's
        for entry in source.iterdir():
            if entry.name != "onnx" and entry != folder.resolve() and not entry.name.startswith("."):
                (shutil.copytree if entry.is_dir() else shutil.copyfile)(entry, folder / entry.name)
    else:
        encoder.save(folder)
    card = folder / "README.md"
    body = card.read_text(encoding="utf-8") if card.is_file() else f"# {source.name}\n\nnearkin exported this model.\n"
    write_text(card, body if body.startswith("---") else f"{hub_header(folder, encoder.name)}\n\n{body}")
    return encoder.encode(texts)


def _write_checkpoint(checkpoint: Path, arguments: Sequence[str], folder: Path, texts: Sequence[str]) -> Tensor:
    if not checkpoint.is_file():
        raise InputError(f"{checkpoint}: no such checkpoint. A run keeps its own in checkpoints/.")
    if not RunFolder(run_folder := checkpoint.absolute().parent.parent).exists:
        raise InputError(
            f"{checkpoint} lacks the frozen weights, so it needs its run. Name it in the run's checkpoints/."
        )
    run = StoredRun.open(run_folder, arguments)
    task, data = run.build()
    _require_text_model(task)

    def write() -> Tensor:
        assert task.latest is not None
        export(task, folder)
        if not (folder / "modules.json").is_file():
            raise InputError(f"{type(task).__name__}.export writes no sentence-transformers model into its folder.")
        about = (
            f"This is the checkpoint `{checkpoint.name}`, with a dev {task.metric} of "
            f"{task.latest.figures[task.metric]:.4f}. It was exported on request, and need not have passed the gate."
        )
        title = f"# A nearkin {run.config.choices['task']} model"
        write_text(folder / "README.md", f"{header_of_run(run.config.values, folder)}\n\n{title}\n\n{about}\n")
        model = getattr(task, "model", None)
        if isinstance(model, SentenceTransformerICP) and not model.config["use_parent"]:
            return torch.from_numpy(model.encode(texts))
        if isinstance(model, SentenceTransformerICP):  # its heads need the parent, so only the encoder is served
            return torch.nn.functional.normalize(model.encoder.eval().encode(texts))
        return task.encoder.eval().encode(texts)

    return after_scoring(task, data, checkpoint, "cpu", write)


def _require_text_model(task: Task) -> None:
    is_text = isinstance(task.encoder, TextEncoder) or isinstance(getattr(task, "model", None), SentenceTransformerICP)
    if not (is_text and task.trains_on_texts):
        raise InputError(f"{type(task).__name__} trains no text encoder, and only those have these formats.")


def _convert(folder: Path, kind: str, texts: Sequence[str]) -> Tensor:
    """The vectors that the folder gives when it is served as `kind`."""
    encoder = TextEncoder.load(folder)
    if kind == "sentence-transformers":
        return encoder.model.encode(list(texts), convert_to_tensor=True, show_progress_bar=False)
    write_onnx(encoder, folder, int8=kind == "onnx-int8")
    return encode_with_onnx(open_onnx(folder), encoder, texts)
