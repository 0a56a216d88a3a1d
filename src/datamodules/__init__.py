"""LightningDataModules, whose batches depend on the seed and the step alone."""

from typing import TYPE_CHECKING

from ..lazy import lazy_names

if TYPE_CHECKING:
    from .base import StepDataModule
    from .conversations import ConversationDataModule
    from .gold_links import GoldLinkDataModule
    from .mixed import MixedDataModule
    from .parallel import ParallelDataModule
    from .plans import PlanDataModule
    from .table import TableDataModule

__all__ = [
    "ConversationDataModule",
    "GoldLinkDataModule",
    "MixedDataModule",
    "ParallelDataModule",
    "PlanDataModule",
    "StepDataModule",
    "TableDataModule",
]

__getattr__ = lazy_names(
    __name__,
    {
        "ConversationDataModule": "conversations",
        "GoldLinkDataModule": "gold_links",
        "MixedDataModule": "mixed",
        "ParallelDataModule": "parallel",
        "PlanDataModule": "plans",
        "StepDataModule": "base",
        "TableDataModule": "table",
    },
)
