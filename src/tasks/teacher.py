"""Distillation: a part of each step's loss comes from a frozen teacher's vectors of the same texts."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from lightning import Trainer
from pydantic import Field
from torch import Tensor, nn

from ..arguments import RecordsArguments
from ..bounds import Share, checked, one_of, require
from ..defaults import defaults_of
from ..encoders.hardware import to_device
from ..errors import InputError
from ..losses.distillation import SimilarityDistillation, VectorDistillation
from .base import Part, Task

log = logging.getLogger(__name__)

_DEFAULTS = defaults_of("config", "distil")


class Teacher(RecordsArguments, Part):
    """A frozen model for a task to learn from. Its vectors of the training texts are computed once, and cached.

    Args:
        teacher: Its Hub name or its folder.
        share: The share of the loss that comes from it. At 1, the task's own loss has no say.
        match: `vectors` draws each vector to the teacher's, and `similarities` each text's ranking of the batch.
            `auto` takes the first if the two models' vectors have one size.
        language: For Jisr: the teacher reads this side alone, and both sides learn its vector.
        prompts, max_length: As in `TextEncoder`.

    >>> Teacher("LaBSE", share=1.0).match
    'auto'
    """

    @checked("distil")
    def __init__(
        self,
        teacher: str | Path,
        share: Annotated[Share, Field(gt=0)] = _DEFAULTS["share"],
        match: Literal["auto", "vectors", "similarities"] = _DEFAULTS["match"],
        language: str | None = None,
        prompts: Mapping[str, str] | None = None,
        max_length: int | None = None,
    ) -> None:
        self.name, self.share, self.match, self.language = teacher, share, match, language
        self._settings: dict[str, Any] = {"prompts": prompts, "max_length": max_length}
        self._waiting: list[tuple[Tensor, Tensor]] = []
        self._was_used = False
        self._hook: Any = None

    def prepare(self, task: Task) -> None:
        """Encode the training texts that the cache lacks. The model is dropped afterwards."""
        import datasets

        from ..encoders.text import TextEncoder
        from ..encoders.text.cache import VectorCache

        sets, device = task.datamodule.members(), task.device
        for data in sets if self.language else ():
            if not hasattr(data, "languages"):
                raise InputError(f"distil.language is for translation pairs, which {type(task).__name__} has not.")
            require("distil.language", self.language, one_of(data.languages))
        with torch.random.fork_rng(devices=[]), torch.autocast(device.type, enabled=False):
            encoder = TextEncoder(self.name, **self._settings)
            self._cache = VectorCache(Path(datasets.config.HF_DATASETS_CACHE) / "nearkin-teachers", encoder)
            log.info("Encoding the training texts with the teacher, as far as they are not in %s.", self._cache.folder)
            blocks = (block for data in sets for block in data.training_texts() if self.language in (None, block[0]))
            added = self._cache.add(encoder.for_inference(str(device)), blocks)
        log.info("Texts that the teacher had to encode: %s", f"{added:,}")

    def vectors(self, texts: Sequence[str], name: str | None, device: torch.device) -> Tensor:
        """The teacher's [texts, size] unit vectors. `name` is the texts' column or language."""
        try:
            return to_device(self._cache.vectors(texts, name), device)
        except KeyError as error:
            raise InputError(
                f"The teacher has no vector of {error.args[0][:60]!r}. The task must encode the texts that its "
                "datamodule's training_texts gives, unchanged, and name their column if the teacher has prompts."
            ) from None

    def observe(self, student: Tensor, teacher: Tensor) -> None:
        """Keep both models' vectors of some texts of all devices, until the loss is added up."""
        self._waiting.append((student, teacher))

    def on_fit_start(self, trainer: Trainer, task: Any) -> None:
        """Observe each list of texts that the encoder is called with in training."""

        def hook(module: nn.Module, arguments: tuple, named: dict[str, Any], vectors: Tensor) -> None:
            texts: Any = arguments[0] if arguments else None
            name = arguments[1] if len(arguments) > 1 else named.get("language")
            is_texts = isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)
            if is_texts and module.training and torch.is_grad_enabled():
                self.observe(task.gather(vectors), task.gather(self.vectors(texts, name, vectors.device)))

        self._waiting = []
        if task.encoder is not None:
            self._hook = task.encoder.register_forward_hook(hook, with_kwargs=True)

    def on_train_end(self, trainer: Trainer, task: Any) -> None:
        if self._hook is not None:
            self._hook.remove()

    def on_exception(self, trainer: Trainer, task: Any, exception: BaseException) -> None:
        self.on_train_end(trainer, task)

    def adjust(self, task: Task, own_loss: Tensor) -> Tensor:
        """The task's own loss, mixed with the loss on what has been observed since the last call."""
        if not self._waiting:
            return own_loss
        student, teacher = (torch.cat(parts) for parts in zip(*self._waiting, strict=True))
        self._waiting, self._was_used = [], True
        is_one_size = student.shape == teacher.shape
        if self.match == "vectors" and not is_one_size:
            raise InputError(
                f"distil.match=vectors needs vectors of one size, but the teacher's have {teacher.shape[1]} entries "
                f"and the student's {student.shape[1]}. Set distil.match=similarities."
            )
        loss = VectorDistillation() if is_one_size and self.match != "similarities" else SimilarityDistillation()
        distilled = loss(student, teacher)
        task.log("loss/teacher", distilled.detach())
        return (1 - self.share) * own_loss + self.share * distilled

    def on_train_batch_end(self, trainer: Trainer, task: Any, *step: Any) -> None:
        """No run ignores its teacher in silence."""
        was_used, self._waiting, self._was_used = self._was_used, [], False
        if not was_used:
            raise InputError(
                "The training step never used the teacher. It must call self.encoder with lists of texts, and then "
                "return self.compute_loss(...)."
            )
