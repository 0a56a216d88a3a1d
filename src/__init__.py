"""Train contrastive encoders and put them to work."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .aliases import forward_old_names

if TYPE_CHECKING:
    from .alignment.aligner import Aligner
    from .conversations.model import SentenceTransformerICP
    from .datamodules.base import StepDataModule
    from .detection.detector import Detector
    from .errors import InputError
    from .tasks.base import Evaluation, Task

__all__ = ["Aligner", "Detector", "Evaluation", "InputError", "SentenceTransformerICP", "StepDataModule", "Task"]

# Lazy, so that `nearkin --help` imports no torch and using a model imports no Lightning.
_HOMES = {
    "Aligner": "alignment.aligner",
    "Detector": "detection.detector",
    "Evaluation": "tasks.base",
    "InputError": "errors",
    "SentenceTransformerICP": "conversations.model",
    "StepDataModule": "datamodules.base",
    "Task": "tasks.base",
}

forward_old_names()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
