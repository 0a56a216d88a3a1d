"""What a model's card says of how it was trained. It is read from the objects, whoever built them."""

import filecmp
from pathlib import Path
from typing import Any

from ..arguments import settings_of
from ..datamodules.base import StepDataModule
from ..formats.paths import as_list
from ..losses.contract import LossWrapper, named_losses
from ..losses.matryoshka import Matryoshka
from ..reports.model_card import Description
from ..reports.privacy import CHOICES
from ..tasks.base import Task


def describe(task: Task) -> Description:
    teacher: Any
    sets, teacher = task.datamodule.members(), task.parts.get("teacher")
    encoder: Any = task.encoder
    sections = {
        "task": settings_of(task),
        "encoder": {"kind": getattr(encoder, "kind", None)} | getattr(encoder, "settings", settings_of(encoder)),
        "data": settings_of(sets[0]) if len(sets) == 1 else {},
    }
    if (lora := sections["encoder"].get("lora")) and lora.get("rank"):
        sections["encoder.lora"] = lora
    return Description(
        base=str(getattr(encoder, "name", "")),
        teacher=Path(teacher.name).name if teacher else None,
        sizes=task.loss.sizes if isinstance(task.loss, Matryoshka) else None,
        languages=[code for data in sets for code in getattr(data, "languages", ())],
        losses=[] if task.loss is None else [_loss(each) for each in named_losses(task.loss).values()],
        settings=[f"{group}.{each}" for group, section in sections.items() for each in _public(section)],
        is_from_sample=all(map(_is_sample, sets)),
    )


def _public(settings: dict[str, Any]) -> list[str]:
    return [
        f"{name}={value}"
        for name, value in settings.items()
        if isinstance(value, int | float) or (name in CHOICES and isinstance(value, str))
    ]


def _loss(loss: Any) -> str:
    loss = loss.loss if isinstance(loss, LossWrapper) else loss
    return f"{getattr(loss, '__name__', type(loss).__name__)}({', '.join(_public(settings_of(loss)))})"


def _is_sample(data: StepDataModule) -> bool:
    """Also where the user has named the sample's file, or a copy of it."""
    sample, named = data.bundled_sample.get("train"), as_list(data.constructor_arguments.get("train") or [])
    is_a_copy = sample and len(named) == 1 and Path(named[0]).is_file() and filecmp.cmp(named[0], sample, shallow=False)
    return data.is_sample or bool(is_a_copy)
