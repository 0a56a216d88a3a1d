"""Refusing the choices of a config that belong to another task."""

from ..errors import InputError
from ..losses.matryoshka import Matryoshka
from .base import Task


def require_data(task: Task, data: object, kind: type) -> None:
    """A datamodule of the user's own may stand in for `kind`."""
    if not isinstance(data, kind) and type(data).__module__.startswith("nearkin."):
        raise InputError(f"This data= choice does not suit {type(task).__name__}. Leave it out.")


def require_text_encoder(task: Task, encoder: object) -> None:
    """For a task that tokenises ahead of training and reads token states, which is more than `Encoder` offers."""
    if not all(hasattr(encoder, name) for name in ("tokenizer", "pack", "encode", "save")):
        raise InputError(
            f"This encoder= choice does not suit {type(task).__name__}, which needs a TextEncoder or a subclass of it. "
            "Leave it out."
        )


def refuse_text_options(task: Task) -> None:
    asked = {
        "data_sets": task.data.set_name,
        "matryoshka.sizes": isinstance(task.loss, Matryoshka),
        "distil.teacher": "teacher" in task.parts,
    }
    if setting := next(filter(asked.get, asked), None):
        raise InputError(f"{setting} is for tasks that train a text encoder, as {type(task).__name__} does not.")
