"""Stage 1: VICReg on benign plans."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..detection.model import ENCODER, PlanModel
from ..encoders.plans.batch import PlanBatch
from ..losses.vicreg import VICReg
from .base import Evaluation
from .execution import ExecutionTask

_ROWS_SCORED = 1000


class ExecutionStage1(ExecutionTask):
    """Selects on how many directions the dev vectors use. A collapsed encoder uses one."""

    metric = "effective_rank"
    usage = "nearkin train task=execution_stage2 task.init_from={model}"

    def prepare(self, data: Any) -> None:
        self._require_part("loss", self.loss, VICReg)
        super().prepare(data)
        self.model.encoder.call_head.requires_grad_(False)

    def training_step(self, batch: PlanBatch, index: int) -> Tensor:
        views = self.gather(torch.stack(self.model.encoder(batch).plans.chunk(2), dim=1))
        return self.loss(views[:, 0], views[:, 1])

    def evaluate(self, split: str) -> Evaluation:
        rows = self.data.rows[split]
        rows = rows[:: -(-len(rows) // _ROWS_SCORED)].tolist()
        vectors = self.model.score(self.data.table, rows).vectors.numpy()
        figures = {"effective_rank": self.statistic(vectors), "spread": vectors.std(0).mean()}
        return Evaluation(figures, vectors, [self.data.table.tasks[row] for row in rows])

    def statistic(self, rows: np.ndarray) -> float:
        """The participation ratio.

        Not centred, or the rounding noise around one point would look like many directions.
        """
        gram = rows.T @ rows if rows.shape[1] < len(rows) else rows @ rows.T
        return float(np.trace(gram, dtype=np.float64) ** 2 / max(np.square(gram, dtype=np.float64).sum(), 1e-30))

    def export(self, folder: Path) -> None:
        self.model.save(folder, ENCODER)

    def load_exported(self, folder: Path) -> None:
        self.model = PlanModel.load(folder, ENCODER)[0]
