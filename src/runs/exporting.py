"""`nearkin export`: a model or a checkpoint as a folder to serve, and how far that moved its vectors."""

import gc
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from ..conversations.model import SentenceTransformerICP
from ..encoders.text import KIND, TextEncoder
from ..encoders.text.onnx_graph import FILE, encode_with_onnx, open_onnx, write_onnx
from ..errors import InputError, RunError
from ..formats.paths import name_skipped
from ..metrics.drift import drift_figures
from ..reports.model_card import checkpoint_card, hub_header
from ..storage.atomic import atomic_folder, write_text
from ..storage.manifest import MANIFEST, read_manifest
from ..storage.parts import files_of_model
from ..storage.run_folder import RunFolder
from ..storage.weights import names_a_checkpoint
from ..tasks.base import Task
from ..tasks.link_model import LinkModelTask
from ..training.export import export, require_exportable, require_same_figure
from .card import describe
from .stored import StoredRun, after_scoring

_PLAIN = "sentence-transformers"
_LOWEST_COSINES = {_PLAIN: 0.999, "onnx": 0.999, "onnx-int8": 0.8}


def export_model(
    source: str,
    output: Path,
    kind: str,
    texts: Sequence[str],
    min_cosine: float | None,
    arguments: Sequence[str],
    open_run: Callable[[Path, Sequence[str]], StoredRun],
) -> dict[str, float]:
    """Write `output`, and return `drift_figures` on the texts, or none for a model that is no text encoder.

    Args:
        source: A model's name or folder, a checkpoint, or a run.
        kind: `sentence-transformers`, `onnx` or `onnx-int8`.
        min_cosine: The lowest cosine of a vector to its export at which that is kept. None suits `kind`.
        arguments, open_run: For a checkpoint: overrides of its run's settings, and what opens the run with them.
    """
    path = Path(source).expanduser()
    if (path / MANIFEST).is_file() and read_manifest(path, KIND, "run")["kind"] == "run":
        RunFolder(path).require_weights()
        path = RunFolder(path).final
        if not path.is_dir():
            raise InputError(f"{source} shipped no model. To export it anyway, name a file in its checkpoints/.")
    is_checkpoint = names_a_checkpoint(path)
    if arguments and not is_checkpoint:
        raise InputError(f"{arguments[0]} is no option of this command. Settings may follow only a checkpoint.")
    with atomic_folder(output) as folder:
        if is_checkpoint:
            before = _write_checkpoint(path, open_run(_run_of(path), arguments), folder, kind, texts)
        else:
            before = _write_model(path, folder, texts)
        figures = {} if before is None else drift_figures(before, _convert(folder, kind, texts))
        floor = _LOWEST_COSINES[kind] if min_cosine is None else min_cosine
        if figures and not figures["lowest_cosine"] >= floor:
            raise RunError(
                f"The export gives other vectors, at a cosine of {figures['lowest_cosine']:.4f}, which is below "
                f"{floor:g}, so it is not kept. Choose another --format, or lower --min-cosine to keep it anyway."
            )
        if kind != _PLAIN:
            card = (folder / "README.md").read_text(encoding="utf-8")
            moved = f"Its vectors have a mean cosine of {figures['mean_cosine']:.4f} to the weights' own."
            write_text(folder / "README.md", f"{card}\n## ONNX\n\n`{FILE}` is the export as {kind}. {moved}\n")
        gc.collect()  # Windows renames no folder while a model maps its files
    return figures


def _write_model(source: Path, folder: Path, texts: Sequence[str]) -> Tensor:
    encoder = TextEncoder.load(source.as_posix())
    if (source / MANIFEST).is_file():
        files = files_of_model(source)
        taken = {file.parts[0] for file in files} | {folder.name}
        others = [Path(entry.name) for entry in sorted(source.iterdir()) if entry.name not in taken]
        name_skipped(source, others, "they are no part of the model")
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / file, folder / file)
    else:
        encoder.save(folder)
    card = folder / "README.md"
    body = card.read_text(encoding="utf-8") if card.is_file() else f"# {source.name}\n\nnearkin exported this model.\n"
    write_text(card, body if body.startswith("---") else f"{hub_header(folder, encoder.name)}\n\n{body}")
    return encoder.encode(texts)


def _run_of(checkpoint: Path) -> Path:
    if not checkpoint.is_file():
        raise InputError(f"{checkpoint}: no such checkpoint. A run keeps its own in checkpoints/.")
    if not RunFolder(run_folder := checkpoint.absolute().parent.parent).exists:
        raise InputError(
            f"{checkpoint} lacks the frozen weights, so it needs its run. Name it in the run's checkpoints/."
        )
    return run_folder


def _write_checkpoint(checkpoint: Path, run: StoredRun, folder: Path, kind: str, texts: Sequence[str]) -> Tensor | None:
    """The task's own export. Returns its vectors of the texts, if it is a text encoder."""
    task, data = run.build()
    require_exportable(task)
    if kind != _PLAIN and not _trains_text_model(task):
        raise InputError(f"{type(task).__name__} trains no text encoder, and only those have the format {kind}.")

    def write() -> Tensor | None:
        assert task.latest is not None
        scored = task.latest.figures[task.metric]
        export(task, folder)
        about = [
            f"This is the checkpoint `{checkpoint.name}`, with a dev {task.metric} of {scored:.4f}. It was exported on "
            "request, and need not have passed the gate.",
            *task.latest.warnings,
        ]
        name, seed = run.builder.record.choices["task"], run.values["seed"]
        write_text(folder / "README.md", checkpoint_card(name, describe(task), seed, about, folder))
        if _trains_text_model(task) and (folder / "modules.json").is_file():
            return _served_vectors(task, texts)
        if kind != _PLAIN:
            raise InputError(f"{type(task).__name__}.export writes no sentence-transformers model into its folder.")
        task.load_exported(folder)
        require_same_figure(task.score("dev").figures[task.metric], scored)
        return None

    return after_scoring(task, data, checkpoint, "cpu", write)


def _trains_text_model(task: Task) -> bool:
    return isinstance(getattr(task, "encoder", None), TextEncoder) and not isinstance(task, LinkModelTask)


def _served_vectors(task: Task, texts: Sequence[str]) -> Tensor:
    model = getattr(task, "model", None)
    if not isinstance(model, SentenceTransformerICP):
        return task.encoder.encode(texts)
    if model.config["use_parent"]:  # its heads need the parent, so only the encoder is served
        return torch.nn.functional.normalize(model.encoder.encode(texts))
    return torch.from_numpy(model.encode(texts))


def _convert(folder: Path, kind: str, texts: Sequence[str]) -> Tensor:
    """The vectors that the folder gives when it is served as `kind`."""
    encoder = TextEncoder.load(folder)
    if kind == _PLAIN:
        return encoder.model.encode(list(texts), convert_to_tensor=True, show_progress_bar=False)
    write_onnx(encoder, folder, int8=kind == "onnx-int8")
    return encode_with_onnx(open_onnx(folder), encoder, texts)
