"""Exporting the selected model, and checking that the folder alone gives it back."""

import gc
import logging
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import torch
from torch import nn

from ..encoders.text import TextEncoder
from ..errors import InputError, RunError
from ..storage.manifest import MANIFEST, record_checksums
from ..storage.parts import record_other_files
from ..tasks.base import Task
from ..tasks.evaluation import Evaluation
from ..tasks.scoring import refit_if_weights_moved

log = logging.getLogger(__name__)

_TOLERANCE = 1e-4
_KEPT = "It is not shipped. The selected weights are in checkpoints/best.ckpt."
_SERVING_TOLERANCE = 1e-3  # as a share of the largest entry


Scores = dict[str, Evaluation]  # of dev, and of test if there is one


def with_test(task: Task, dev: Evaluation) -> Scores:
    return {"dev": dev} | ({"test": task.score("test")} if task.datamodule.has_test else {})


def require_exportable(task: Task) -> None:
    """Refuse before training an encoder that the run could not ship after it."""
    needs = {"save": type(task).export is Task.export, "load": type(task).load_exported is Task.load_exported}
    if missing := [name for name, is_needed in needs.items() if is_needed and not hasattr(task.encoder, name)]:
        raise InputError(
            f"The encoder {type(task.encoder).__name__} has no {' and no '.join(missing)} method, so it could not be "
            "shipped. Give it save(folder) and a classmethod load(folder), or override the task's export and "
            "load_exported."
        )


def export(task: Task, folder: Path) -> None:
    for encoder in _text_encoders(task):
        if unused := reset_unused_prompts(encoder):
            log.warning(
                "The run never used the prompts or tags %s, so the exported model serves those names as it was scored, "
                "without their text. To train with one, put it in encoder.prompts and call self.encoder(texts, NAME).",
                ", ".join(unused),
            )
    refit_if_weights_moved(task)
    with torch.no_grad():
        task.eval().export(folder)
    if (folder / MANIFEST).is_file():  # a task may have added weights of its own after the encoder's
        record_checksums(folder)
        record_other_files(folder)


def check_export(folder: Path, trained: Task, new_task: Callable[[], Task], selected: float) -> Scores:
    """Score a fresh task that has seen nothing of the training but `folder`. It must match the `selected` metric."""
    scores = _scores_of_export(folder, trained, new_task(), selected)
    gc.collect()  # the fresh task's weights map the folder's files, and Windows renames no folder while they do
    return scores


def _scores_of_export(folder: Path, trained: Task, fresh: Task, selected: float) -> Scores:
    fresh.trainer, fresh.datamodule = trained.trainer, None
    fresh.attach(trained.datamodule)
    fresh.setup("validate")
    fresh.configure_model()
    blanked = _blank_learnt_weights(fresh, trained)
    fresh.load_exported(folder)
    fresh.weights_have_moved = False  # the folder must hold what `fit_before_scoring` fitted
    fresh.to(trained.device)
    try:
        dev = fresh.score("dev")
    except Exception as error:  # blank weights may break a task's evaluation in any way
        if advice := _advice_on_missing_weights(fresh, blanked):
            raise RunError(f"The exported model cannot be scored. {advice}{_KEPT}") from error
        raise
    require_same_figure(dev.figures[fresh.metric], selected, _advice_on_missing_weights(fresh, blanked) + _KEPT)
    scores = with_test(fresh, dev)
    for encoder in _text_encoders(fresh):
        # On the CPU, where a difference cannot come from an accelerator's choice of kernels for the two paths.
        if where := served_differently(encoder.cpu().eval()):
            raise RunError(f"Plain sentence-transformers gives the exported model other vectors {where}. {_KEPT}")
    return scores


def require_same_figure(exported: float, selected: float, advice: str = "It is not kept.") -> None:
    if abs(exported - selected) > _TOLERANCE * max(abs(selected), 1):
        raise RunError(
            f"The exported model scores {exported:.5f}, where the selected one scored {selected:.5f}. {advice}"
        )


@torch.no_grad()
def _blank_learnt_weights(fresh: Task, trained: Task) -> list[str]:
    """Fill them with NaN, so that one which the export leaves out cannot pass for having barely moved."""
    learnt = {name for name, weight in trained.named_parameters() if weight.requires_grad}
    values, blanked = trained.state_dict(), []
    for name, weight in fresh.named_parameters():
        if name in learnt and not torch.equal(weight.cpu(), values[name].cpu()):
            weight.fill_(torch.nan)
            blanked.append(name)
    return blanked


def _advice_on_missing_weights(fresh: Task, blanked: Collection[str]) -> str:
    missing = [name for name, weight in fresh.named_parameters() if name in blanked and weight.isnan().any()]
    if not missing:
        return ""
    shown = ", ".join(missing[:4]) + (" and more" if len(missing) > 4 else "")
    return (
        f"It lacks the trained {shown}: write them in {type(fresh).__name__}.export, and read them in load_exported. "
    )


def _text_encoders(task: nn.Module) -> Iterator[TextEncoder]:
    return (module for module in task.modules() if isinstance(module, TextEncoder))


def reset_unused_prompts(encoder: TextEncoder) -> Collection[str]:
    """Give each prompt that the encoder never saw the text that it did see, and return the names of those that change.

    The names stay, since `encode(prompt_name=...)` raises on one that is missing.
    """
    tokenizer, prompts = encoder.tokenizer, encoder.model.prompts
    stated = prompts | tokenizer.named_prompts
    if not encoder.keeps_unused_tags:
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
        if not torch.allclose(served.cpu(), scored, rtol=0, atol=_SERVING_TOLERANCE * float(scored.abs().max())):
            return "without a prompt name" if language is None else f"with the prompt {language!r}"
    return None
