"""The Jisr task: a sentence encoder that is selected by how well it aligns."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from ..alignment.aligner import Aligner
from ..alignment.embedding import token_layer
from ..alignment.link_model import bundled_link_model
from ..bounds import Flag, NonNegative, Number, checked
from ..datamodules.parallel import PairBatch, ParallelDataModule
from ..defaults import defaults_of
from ..encoders.hardware import to_device
from ..encoders.text import TextEncoder
from ..encoders.text.encoder import require_text_encoder
from ..encoders.text.prompts import require_prompts_among
from ..errors import InputError
from ..losses.contract import Pairs, uses_temperature
from ..losses.info_nce import SymmetricInfoNCE
from ..losses.token_match import TokenMatchLoss
from ..metrics.links import link_figures
from ..metrics.precision_at_one import PrecisionAtOne
from ..metrics.strict_f1 import StrictF1
from .base import Task
from .evaluation import Evaluation
from .jisr_serving import describe_serving, encode_sides, fit_means
from .jisr_tokens import token_loss
from .optimisation import optimiser_defaults
from .teacher import Teacher

_HIGHEST_SCALE = 100
_DEFAULTS = defaults_of("task/jisr_align", "task")
_Temperature = Annotated[Number, Field(ge=1 / _HIGHEST_SCALE)]
_Centring = Literal["batch", "none"]


class JisrTask(Task):
    """Trains a sentence encoder on translation pairs, and selects it by the F1 of the alignments that it gives.

    P@1 saturates early, so it only guards the gate. The other arguments are those of `Task`.

    Args:
        encoder: A `TextEncoder`, since the aligner reads its tokens' states.
        loss: Any loss. It gets the [batch, size] vectors of the sources and the targets. The default is InfoNCE.
        temperature, learn_temperature: Where the temperature starts, and whether it is learnt.
        center: `batch` subtracts each language's mean from its vectors before the loss.
        aligner: The aligner that scores the dev set.
        token_weight: The weight of `TokenMatchLoss` on the token states that the aligner reads. It is added to `loss`.
        token_temperature, token_center: For that loss. None takes `center`, and `temperature` as it starts.
        link_weights: The version of the bundled link model that the aligner scores the dev set with.

    >>> task = JisrTask(encoder=TextEncoder("all-MiniLM-L6-v2", layer=2), temperature=0.1)
    >>> task.metric, round(task.log_scale.exp().item())
    ('f1', 10)
    """

    metric = "f1"
    trainer_defaults = defaults_of("task/jisr_align", "trainer")
    must_not_fall = ("p_at_1",)
    teacher_may_read_one_side = True
    keeps_unused_tags = True  # the aligner gives each language its tag, trained on or not
    data: ParallelDataModule

    @checked("task")
    def __init__(
        self,
        temperature: _Temperature = _DEFAULTS["temperature"],
        learn_temperature: Flag = _DEFAULTS["learn_temperature"],
        center: _Centring = _DEFAULTS["center"],
        aligner: Literal["tokens", "spans"] = _DEFAULTS["aligner"],
        *,
        token_weight: NonNegative = _DEFAULTS["token_weight"],
        token_temperature: _Temperature | None = _DEFAULTS["token_temperature"],
        token_center: _Centring | None = _DEFAULTS["token_center"],
        link_weights: Literal[1, 2] = _DEFAULTS["link_weights"],
        encoder: TextEncoder,
        loss: Any = None,
        **common: Any,
    ) -> None:
        require_text_encoder(encoder, type(self).__name__)
        super().__init__(
            encoder, SymmetricInfoNCE() if loss is None else loss, **optimiser_defaults(_DEFAULTS) | common
        )
        self.temperature, self.center, self.aligner = temperature, center, aligner
        self.token_temperature, self.token_center = token_temperature, token_center
        self.token_weight, self.link_weights = token_weight, link_weights
        self.encoder.remove_language_layer()
        if center == "batch":
            self.encoder.freeze_output_shift()
        is_learnt = learn_temperature and uses_temperature(self.loss)
        self.log_scale = nn.Parameter(torch.tensor(-math.log(temperature)), requires_grad=is_learnt)

    def configure_data(self, data: Any) -> None:
        self._require_part("data", data, ParallelDataModule)
        language = self.distilled_teacher and self.distilled_teacher.language
        if language and language not in data.languages:
            raise InputError(f"distil.language is {language!r}. Choose one of: {', '.join(data.languages)}.")

    def prepare_data(self) -> None:
        """One rank tokenises and mines while the others wait, however long that takes. They reuse its files."""
        self.prepare_for(self.trainer.state.fn or "fit")

    def prepare(self, data: Any) -> None:
        super().prepare(data)
        if self.will_train:
            languages = {code for each in self.whole_data.members() for code in each.languages}
            require_prompts_among(self.encoder, languages)
        source, target = data.languages
        self.usage = f"nearkin align SOURCE TARGET --src-lang {source} --tgt-lang {target} --model {{model}}"

    def setup(self, stage: str) -> None:
        if stage == "fit" or self.fit_follows:  # both describe the weights that training is about to change
            self.encoder.means = {}
            self.encoder.remove_language_layer()
        super().setup(stage)

    def training_step(self, batch: PairBatch, index: int) -> Tensor:
        if self.token_weight and batch.first_rows is not None:
            vectors, states = self.encoder.with_tokens(batch.tokens, token_layer(self.encoder))
            loss_of_tokens = TokenMatchLoss(
                1 / (self.token_temperature or self.temperature), (self.token_center or self.center) == "batch"
            )
            of_tokens = token_loss(loss_of_tokens, states, batch, self.global_rank, self.gather)
            self.log("loss/tokens", of_tokens.detach())
        else:
            vectors, of_tokens = self.encoder(batch.tokens), None
        sides = self.gather(torch.stack(vectors.chunk(2), dim=1))
        if self.distilled_teacher is not None and batch.rows is not None:
            self._show_teacher(self.distilled_teacher, sides, batch.rows)
        if self.center == "batch":
            sides = sides - sides.mean(0)
        self.log("temperature", (-self.log_scale.detach()).exp())
        sources, targets = sides.unbind(1)
        loss = self.compute_loss(Pairs(sources, targets, related=batch.related, scale=self.log_scale.exp()))
        return loss if of_tokens is None else loss + self.token_weight * of_tokens

    def _show_teacher(self, teacher: Teacher, sides: Tensor, rows: np.ndarray) -> None:
        whole = np.flatnonzero(rows >= 0)  # the teacher has not seen the pairs that were joined
        texts, places = self.data.texts_by_language(rows[whole]), to_device(torch.from_numpy(whole), self.device)
        for side, code in zip(sides.index_select(0, places).unbind(1), self.data.languages, strict=True):
            read = teacher.language or code
            teacher.observe(side, teacher.vectors(texts[read], read, self.device))

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        super().optimizer_step(*args, **kwargs)
        # A clamp inside the loss would have no gradient above the limit, and the scale would stick there.
        self.log_scale.data.clamp_(max=math.log(_HIGHEST_SCALE))

    def evaluate(self, split: str) -> Evaluation:
        sets, rows, figures = self.data.gold[split], [], {}
        link_model = bundled_link_model(self.link_weights) if self.aligner == "tokens" else None
        for number, gold in enumerate(sets):
            strict = StrictF1(sum(len(document.links or []) for document in gold.documents))
            aligner = Aligner(self.encoder, self.aligner, gold.del_cost, link_model=link_model, reorder=False)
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
        evaluation = Evaluation(summary, torch.cat(rows).numpy() if rows else None, ceiling=1.0)
        if self.data.pairs[split]:
            retrieval = PrecisionAtOne()
            retrieval.update(*encode_sides(self.encoder, self.data.pairs[split], self.data.languages))
            hits, evaluation.losses = retrieval.of_each_pair()
            evaluation.figures["p_at_1"], evaluation.guard_rows["p_at_1"] = float(hits.mean()), hits
            if self.encoder.has_language_layer and split == "dev" and self.scored_size is None:
                describe_serving(self.encoder, self.data, evaluation)
        return evaluation

    def statistic(self, rows: np.ndarray) -> float:
        """Rows hold a gold set's number, then the counts of a stretch of its links."""
        return float(np.mean([link_figures(rows[rows[:, 0] == each, 1:].sum(0))["f1"] for each in set(rows[:, 0])]))

    def export(self, folder: Path) -> None:
        # A model that learnt from a teacher alone was never centred, and its vectors must stay in the teacher's space.
        is_centred = self.distilled_teacher is None or self.distilled_teacher.share < 1
        fit_means(self.encoder, self.whole_data.members(), with_layer=is_centred)
        self.encoder.save(folder)
