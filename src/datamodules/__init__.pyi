from .base import StepDataModule as StepDataModule
from .conversations import ConversationDataModule as ConversationDataModule
from .gold_links import GoldLinkDataModule as GoldLinkDataModule
from .mixed import MixedDataModule as MixedDataModule
from .parallel import ParallelDataModule as ParallelDataModule
from .plans import PlanDataModule as PlanDataModule
from .table import TableDataModule as TableDataModule
