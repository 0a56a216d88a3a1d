"""Train contrastive encoders and put them to work."""

from typing import TYPE_CHECKING

from .aliases import forward_old_names
from .lazy import lazy_names

if TYPE_CHECKING:
    from .alignment.aligner import Aligner
    from .config.launch import train
    from .conversations.model import SentenceTransformerICP
    from .datamodules.base import StepDataModule
    from .detection.detector import Detector
    from .errors import InputError, RunError
    from .storage.run_folder import RunFolder
    from .tasks.base import Task
    from .tasks.evaluation import Evaluation
    from .training.fitting import fit
    from .training.result import RunResult, SweepResult

__all__ = [
    "Aligner",
    "Detector",
    "Evaluation",
    "InputError",
    "RunError",
    "RunFolder",
    "RunResult",
    "SentenceTransformerICP",
    "StepDataModule",
    "SweepResult",
    "Task",
    "fit",
    "train",
]

__getattr__ = lazy_names(
    __name__,
    {
        "Aligner": "alignment.aligner",
        "Detector": "detection.detector",
        "Evaluation": "tasks.evaluation",
        "InputError": "errors",
        "RunError": "errors",
        "RunFolder": "storage.run_folder",
        "RunResult": "training.result",
        "SentenceTransformerICP": "conversations.model",
        "StepDataModule": "datamodules.base",
        "SweepResult": "training.result",
        "Task": "tasks.base",
        "fit": "training.fitting",
        "train": "config.launch",
    },
)

forward_old_names()
