"""Stage 1: VICReg on benign plans."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from ..datamodules.plans import TrainingPlans
from ..defaults import defaults_of
from ..detection.model import ENCODER, PlanModel
from ..encoders.plans.intent import IntentEncoder
from ..losses.contract import Pairs
from ..losses.vicreg import VICReg
from .evaluation import Evaluation
from .execution import ExecutionTask
from .optimisation import optimiser_defaults

_ROWS_SCORED = 1000
_DEFAULTS = defaults_of("task/execution_stage1", "task")


class ExecutionStage1(ExecutionTask):
    """Teaches the encoder that two views of a benign plan belong together. It takes `ExecutionTask`'s arguments.

    The loss, VICReg by default, gets the [batch, size] vectors of the two views. The run keeps the checkpoint whose
    dev vectors use the most directions. A collapsed encoder uses one.

    >>> ExecutionStage1().statistic(np.eye(3))
    3.0
    """

    metric = "effective_rank"
    # Benign plans obey next to nothing, so they all look alike to the obedience encoder.
    kinds_for_traces: ClassVar[dict[int, str]] = dict.fromkeys((1, 2, 3), "provenance")
    trainer_defaults = defaults_of("task/execution_stage1", "trainer")
    usage = "nearkin train task=execution_stage2 task.init_from={model}"

    def __init__(self, *args: Any, loss: Any = None, **common: Any) -> None:
        super().__init__(*args, loss=VICReg() if loss is None else loss, **optimiser_defaults(_DEFAULTS) | common)

    def prepare(self, data: Any) -> None:
        super().prepare(data)
        self.encoder.call_head.requires_grad_(False)
        if isinstance(self.encoder, IntentEncoder):  # only Stage 2 has a loss for them
            self.encoder.top.requires_grad_(False)
        self.model.forget_detector()

    def training_step(self, batch: TrainingPlans, index: int) -> Tensor:
        plans = self(batch)
        anchors, views = self.gather(torch.stack([plans[batch.anchors], plans[batch.views]], dim=1)).unbind(1)
        return self.compute_loss(Pairs(anchors, views))

    def evaluate(self, split: str) -> Evaluation:
        rows = self.data.rows[split]
        rows = rows[:: -(-len(rows) // _ROWS_SCORED)].tolist()
        vectors = self.model.score(self.data.table, rows).vectors.numpy()
        figures = {"effective_rank": self.statistic(vectors), "spread": vectors.std(0).mean()}
        table = self.data.table
        return Evaluation(figures, vectors, [table.tasks[row] for row in rows], ids=[table.ids[row] for row in rows])

    def statistic(self, rows: np.ndarray) -> float:
        """The participation ratio.

        Not centred, or the rounding noise around one point would look like many directions.
        """
        gram = rows.T @ rows if rows.shape[1] < len(rows) else rows @ rows.T
        return float(np.trace(gram, dtype=np.float64) ** 2 / max(np.square(gram, dtype=np.float64).sum(), 1e-30))

    def other_statistics(self) -> dict[str, Any]:
        return {"spread": lambda rows: rows.std(0).mean()}

    def export(self, folder: Path) -> None:
        self.model.save(folder, ENCODER)

    def load_exported(self, folder: Path) -> None:
        self.model = PlanModel.load(folder, ENCODER)[0]
