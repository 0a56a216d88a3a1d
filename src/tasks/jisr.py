"""The Jisr task: a sentence encoder that is selected by how well it aligns."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..alignment.aligner import ALIGNERS, Aligner
from ..datamodules.parallel import PairBatch, ParallelDataModule
from ..encoders.text import TextEncoder
from ..errors import require_choice, require_number
from ..formats.languages import plain
from ..losses.info_nce import SymmetricInfoNCE
from ..metrics.links import link_figures
from ..metrics.precision_at_one import PrecisionAtOne
from ..metrics.strict_f1 import StrictF1
from .base import Evaluation, Task

_HIGHEST_SCALE = 100


class JisrTask(Task):
    """Symmetric InfoNCE on sentence pairs. P@1 saturates early, so it guards the gate and never selects."""

    metric = "f1"
    must_not_fall = ("p_at_1",)
    keeps_unused_tags = True  # the aligner gives each language its tag, trained on or not
    data: ParallelDataModule

    def __init__(
        self,
        temperature: float = 0.05,
        learn_temperature: bool = True,
        center: str = "batch",
        aligner: str = "tokens",
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self._require_part("encoder", self.encoder, TextEncoder)
        self._require_part("loss", self.loss, SymmetricInfoNCE)
        require_number("task.temperature", temperature, 1 / _HIGHEST_SCALE)
        require_choice("task.learn_temperature", learn_temperature, (True, False))
        require_choice("task.center", center, ("batch", "none"))
        require_choice("task.aligner", aligner, ALIGNERS)
        self.center, self.aligner = center, aligner
        if center == "batch":
            self.encoder.freeze_output_shift()
        self.log_scale = nn.Parameter(torch.tensor(-math.log(temperature)), requires_grad=learn_temperature)

    def prepare(self, data: Any) -> None:
        self._require_part("data", data, ParallelDataModule)
        super().prepare(data)
        self.encoder.means = {}  # they describe the weights that training is about to change
        source, target = data.languages
        self.usage = f"nearkin align SOURCE TARGET --src-lang {source} --tgt-lang {target} --model {{model}}"

    def training_step(self, batch: PairBatch, index: int) -> Tensor:
        sides = self.gather(torch.stack(self.encoder(batch.tokens).chunk(2), dim=1))
        if self.center == "batch":
            sides = sides - sides.mean(0)
        repeated = (batch.keys[:, None] == batch.keys).any(2)
        self.log("temperature", (-self.log_scale.detach()).exp())
        return self.loss(sides[:, 0], sides[:, 1], self.log_scale.exp(), repeated)

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        super().optimizer_step(*args, **kwargs)
        # A clamp inside the loss would have no gradient above the limit, and the scale would stick there.
        self.log_scale.data.clamp_(max=math.log(_HIGHEST_SCALE))

    def evaluate(self, split: str) -> Evaluation:
        sets, rows, figures = self.data.gold[split], [], {}
        for number, gold in enumerate(sets):
            strict, aligner = StrictF1(), Aligner(self.encoder, self.aligner, gold.del_cost)
            for aligned, document in zip(
                aligner.align_documents(gold.documents, warn=False), gold.documents, strict=True
            ):
                strict.update(aligned.links or [], document.links or [])
            figures[gold.name] = strict.compute()
            rows.append(nn.functional.pad(strict.stretches(), (1, 0), value=number))
        summary = {
            name: float(np.mean([each[name] for each in figures.values()])) for name in ("f1", "vecalign_f1") if sets
        }
        summary |= {f"f1/{name}": each["f1"] for name, each in figures.items() if len(sets) > 1}
        if self.data.pairs[split]:
            retrieval = PrecisionAtOne()
            retrieval.update(*self._encode_sides(self.data.pairs[split]))
            summary["p_at_1"] = float(retrieval.compute())
        return Evaluation(summary, torch.cat(rows).numpy() if rows else None, ceiling=1.0)

    def statistic(self, rows: np.ndarray) -> float:
        """Rows hold a gold set's number, then the counts of a stretch of its links."""
        return float(np.mean([link_figures(rows[rows[:, 0] == each, 1:].sum(0))["f1"] for each in set(rows[:, 0])]))

    def export(self, folder: Path) -> None:
        sides = self._encode_sides(self.data.training_sample())
        self.encoder.means = {code: side.mean(0) for code, side in zip(self.data.languages, sides, strict=True)}
        self.encoder.save(folder)

    def _encode_sides(self, pairs: Sequence[tuple[str, str]]) -> list[Tensor]:
        return [
            self.encoder.encode([plain(pair[side]) for pair in pairs], code)
            for side, code in enumerate(self.data.languages)
        ]
