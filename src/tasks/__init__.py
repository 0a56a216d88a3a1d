"""LightningModules: one base and a thin subclass for each task."""

from typing import TYPE_CHECKING

from ..lazy import lazy_names

if TYPE_CHECKING:
    from .base import Task
    from .evaluation import Evaluation
    from .execution_stage1 import ExecutionStage1
    from .execution_stage2 import ExecutionStage2
    from .ircp import IRCPTask
    from .jisr import JisrTask
    from .link_model import LinkModelTask
    from .teacher import Teacher

__all__ = [
    "Evaluation",
    "ExecutionStage1",
    "ExecutionStage2",
    "IRCPTask",
    "JisrTask",
    "LinkModelTask",
    "Task",
    "Teacher",
]

__getattr__ = lazy_names(
    __name__,
    {
        "Evaluation": "evaluation",
        "ExecutionStage1": "execution_stage1",
        "ExecutionStage2": "execution_stage2",
        "IRCPTask": "ircp",
        "JisrTask": "jisr",
        "LinkModelTask": "link_model",
        "Task": "base",
        "Teacher": "teacher",
    },
)
