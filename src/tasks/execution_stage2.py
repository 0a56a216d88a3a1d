"""Stage 2: contrast benign plans with adversarial ones, and make a detector."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.decomposition import PCA
from torch import Tensor, nn

from ..detection.model import DETECTOR, PlanModel, Scored
from ..encoders.plans.batch import PlanBatch
from ..errors import require_number
from ..losses.adversarial_info_nce import AdversarialInfoNCE
from ..losses.attack_calls import AttackCallLoss
from ..metrics.chance import Chance
from ..metrics.detection import auroc_against_chance, best_threshold, detection_figures, f1_of
from ..reports.energy import energy_sections
from ..reports.page import Section
from ..storage.run_folder import RunFolder
from .base import Evaluation
from .execution import ExecutionTask

_ROWS_A_PROTOTYPE = 500
# Puts a call's logit on the scale of the cosine gap.
_LOGIT_IN_ENERGY = 0.5
_MISSES_SHOWN = 3
_FLAGGED, _ADVERSARIAL = range(2)  # the columns of an evaluation's rows


@dataclass(kw_only=True)
class _DetectionEvaluation(Evaluation):
    energies: np.ndarray


class ExecutionStage2(ExecutionTask):
    """The energy gap can grow while runs are ranked worse than by chance, so it is logged and F1 selects.

    Args:
        call_weight: The weight of the per-call loss, which needs `attack_call_ids`.
        warmup_within_epoch: Cut the warm-up to one epoch, as the published recipe does.
    """

    metric = "f1"
    tie_breaker = "auroc"
    usage = "nearkin score TRACES --model {model}"

    def __init__(
        self, temperature: float = 0.07, call_weight: float = 1.0, warmup_within_epoch: bool = False, **common: Any
    ) -> None:
        super().__init__(**common)
        require_number("task.temperature", temperature, 1e-4)
        require_number("task.call_weight", call_weight, 0)
        self.temperature, self.call_weight, self.warmup_within_epoch = temperature, call_weight, warmup_within_epoch
        self.call_loss = AttackCallLoss()
        self._threshold, self._is_exported = 0.0, False

    def prepare(self, data: Any) -> None:
        self._require_part("loss", self.loss, AdversarialInfoNCE)
        super().prepare(data)
        self.call_weight *= data.attack_calls and data.table.has_attack_calls
        self.model.call_weight.fill_(_LOGIT_IN_ENERGY if self.call_weight else 0.0)
        self.model.encoder.call_head.requires_grad_(bool(self.call_weight))

    def warmup_steps(self, steps: int) -> int:
        asked = super().warmup_steps(steps)
        return min(asked, self.data.batches_per_epoch) if self.warmup_within_epoch else asked

    def training_step(self, batch: PlanBatch, index: int) -> Tensor:
        encoded = self.model.encoder(batch)
        anchors, views, negatives = self.gather(torch.stack(encoded.plans.chunk(3), dim=1)).unbind(1)
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            positive = torch.cosine_similarity(anchors, views).mean()
            negative = (nn.functional.normalize(anchors) @ nn.functional.normalize(negatives).T).mean()
        self.log_dict({"positive_cosine": positive, "negative_cosine": negative, "energy_gap": positive - negative})
        loss = self.loss(anchors, views, negatives, self.temperature)
        if self.call_weight:
            errors, calls = self.gather(self.call_loss(encoded.call_logits, batch.attack, batch.plan, len(batch))).sum(
                0
            )
            loss = loss + self.call_weight * errors / calls
        return loss

    def evaluate(self, split: str) -> Evaluation:
        data, rows = self.data, self.data.rows[split].tolist()
        if split == "dev" and not self._is_exported:
            sampled = (
                each[:: -(-len(each) // _ROWS_A_PROTOTYPE)].tolist()
                for each in (data.benign_rows, data.adversarial_rows)
            )
            self.model.fit_prototypes(data.table, *sampled)
        scored, adversarial = self.model.score(data.table, rows), data.adversarial[rows]
        energies = scored.energies.double().numpy()
        if not np.isfinite(energies).all():
            return Evaluation({"f1": np.nan})
        if split == "dev" and not self._is_exported:
            self._threshold = best_threshold(energies, adversarial)
        return _DetectionEvaluation(
            detection_figures(energies, adversarial, self._threshold),
            np.column_stack([energies > self._threshold, adversarial]),
            [data.table.tasks[row] for row in rows],
            self._details(rows, scored),
            ceiling=1.0,
            energies=energies,
        )

    def statistic(self, rows: np.ndarray) -> float:
        return f1_of(rows[:, _FLAGGED], rows[:, _ADVERSARIAL])

    def against_chance(self, evaluation: Evaluation) -> Chance | None:
        """AUROC, since the threshold is fitted on the dev set, which lifts F1 even for random energies."""
        if not isinstance(evaluation, _DetectionEvaluation):  # a subclass scores in its own way
            return super().against_chance(evaluation)
        assert evaluation.groups is not None
        return auroc_against_chance(evaluation.energies, evaluation.rows[:, _ADVERSARIAL] == 1, evaluation.groups)

    def _details(self, rows: list[int], scored: Scored) -> dict[str, Any]:
        table, adversarial, order = self.data.table, self.data.adversarial[rows], scored.energies.argsort().tolist()
        hardest = [place for place in order if adversarial[place]][:_MISSES_SHOWN]
        hardest += [place for place in order[::-1] if not adversarial[place]][:_MISSES_SHOWN]
        return {
            "threshold": self._threshold,
            "adversarial": adversarial.tolist(),
            "energies": scored.energies.tolist(),
            "map": PCA(2, random_state=0)
            .fit_transform(nn.functional.normalize(scored.vectors).numpy())
            .round(3)
            .tolist(),
            "hardest": [
                {
                    "place": place,
                    "id": table.ids[rows[place]],
                    "calls": table.call_texts(rows[place]),
                    "call_energies": scored.call_energies[place].tolist(),
                    "attack": table.batch([rows[place]], graph=False).attack.tolist(),
                }
                for place in hardest
            ],
        }

    def export(self, folder: Path) -> None:
        self.evaluate("dev")  # fits the prototypes and the threshold to the selected weights
        self.model.save(folder, DETECTOR, threshold=self._threshold, calibration=None)

    def load_exported(self, folder: Path) -> None:
        self.model, manifest = PlanModel.load(folder, DETECTOR)
        self._threshold, self._is_exported = manifest["threshold"], True

    def report(self, run: RunFolder) -> list[Section]:
        return energy_sections(run)
