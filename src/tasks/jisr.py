"""The Jisr task: a sentence encoder that is selected by how well it aligns."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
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
from ..encoders.centring import centre
from ..encoders.hardware import to_device
from ..encoders.text import TextEncoder
from ..encoders.text.prompts import require_prompts_among
from ..formats.languages import normalise
from ..losses.contract import Pairs, uses_temperature
from ..losses.info_nce import SymmetricInfoNCE
from ..losses.token_match import TokenMatchLoss
from ..metrics.links import link_figures, names_of_stretches, stretches_of
from ..metrics.retrieval import retrieval_scores
from .base import Task
from .evaluation import Evaluation
from .optimisation import optimiser_defaults
from .suiting import require_data, require_text_encoder

_HIGHEST_SCALE = 100
_DEFAULTS = defaults_of("task/jisr_align", "task")
_Temperature = Annotated[Number, Field(ge=1 / _HIGHEST_SCALE)]
_Centring = Literal["batch", "none"]
_FEWEST_PAIRS_FOR_A_MEAN = 30
_MOST_LOST_IN_SERVING = 0.04
_UNNAMED = (None, None)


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
        require_text_encoder(self, encoder)
        loss = SymmetricInfoNCE() if loss is None else loss
        super().__init__(encoder, loss, **optimiser_defaults(_DEFAULTS) | common)
        self.temperature, self.center, self.aligner = temperature, center, aligner
        self.token_temperature, self.token_center = token_temperature, token_center
        self.token_weight, self.link_weights, self.token_layer = token_weight, link_weights, token_layer(encoder)
        encoder.remove_language_layer()
        encoder.keeps_unused_tags = True
        if center == "batch":
            encoder.freeze_output_shift()
        is_learnt = learn_temperature and uses_temperature(loss)
        self.log_scale = nn.Parameter(torch.tensor(-math.log(temperature)), requires_grad=is_learnt)

    def bind(self, data: ParallelDataModule) -> None:
        require_data(self, data, ParallelDataModule)
        source, target = data.languages
        self.usage = f"nearkin align SOURCE TARGET --src-lang {source} --tgt-lang {target} --model {{model}}"

    def prepare(self, data: ParallelDataModule) -> None:
        self.encoder.forget_languages()
        require_prompts_among(self.encoder, {code for each in self.datamodule.members() for code in each.languages})
        data.connect(self.encoder)

    def training_step(self, batch: PairBatch, index: int) -> Tensor:
        if self.token_weight:
            vectors, states = self.encoder.with_tokens(batch.tokens, self.token_layer)
            of_tokens = self.token_weight * self._token_loss(states, batch)
        else:
            vectors, of_tokens = self.encoder(batch.tokens), 0.0
        sides = self.gather(torch.stack(vectors.chunk(2), dim=1))  # [pairs, 2, size]
        if "teacher" in self.parts:
            self._show_teacher(self.parts["teacher"], sides, batch.rows)
        if self.center == "batch":
            sides = sides - sides.mean(0)
        self.log("temperature", (-self.log_scale.detach()).exp())
        sources, targets = sides.unbind(1)
        return self.compute_loss(Pairs(sources, targets, related=batch.related, scale=self.log_scale.exp())) + of_tokens

    def _token_loss(self, states: Tensor, batch: PairBatch) -> Any:
        sources, targets = (
            self.gather(states.index_select(0, rows).float()).index_select(0, kept) for rows, kept in batch.own_tokens
        )
        scale, center = 1 / (self.token_temperature or self.temperature), self.token_center or self.center
        loss = TokenMatchLoss(scale, center == "batch").in_blocks(
            sources, targets, batch.lengths, batch.ends, batch.related
        )
        self.log("loss/tokens", loss.detach())
        return loss

    def _show_teacher(self, teacher: Any, sides: Tensor, rows: np.ndarray) -> None:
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
        sets, rows, ids, figures = self.data.gold[split], [], [], {}
        link_model = bundled_link_model(self.link_weights) if self.aligner == "tokens" else None
        for number, gold in enumerate(sets):
            aligner = Aligner(self.encoder, self.aligner, gold.del_cost, link_model=link_model, reorder=False)
            found = (each.links for each in aligner.align_documents(gold.documents, warn=False))
            counts = stretches_of(found, [document.links for document in gold.documents])
            ids += [f"{gold.name}/{name}" for name in names_of_stretches(gold.documents)]
            figures[gold.name] = link_figures(counts.sum(0))
            rows.append(np.pad(counts, ((0, 0), (1, 0)), constant_values=number))
        summary = {
            name: float(np.mean([each[name] for each in figures.values()])) for name in ("f1", "vecalign_f1") if sets
        }
        summary |= {f"f1/{name}": each["f1"] for name, each in figures.items() if len(sets) > 1}
        evaluation = Evaluation(summary, np.concatenate(rows) if rows else None, ceiling=1.0, ids=ids)
        if self.data.pairs[split]:
            sides = encode_sides(self.encoder, self.data.pairs[split], self.data.languages)
            hits, evaluation.losses = retrieval_scores(*map(centre, sides))
            evaluation.figures["p_at_1"], evaluation.guard_rows["p_at_1"] = float(hits.mean()), hits
            if self.encoder.has_language_layer and split == "dev":
                describe_serving(self.encoder, self.data, evaluation)
        return evaluation

    def statistic(self, rows: np.ndarray, figure: str = "f1") -> float:
        """Rows hold a gold set's number, then the counts of a stretch of its links."""
        return float(np.mean([link_figures(rows[rows[:, 0] == each, 1:].sum(0))[figure] for each in set(rows[:, 0])]))

    def other_statistics(self) -> dict[str, Any]:
        return {"vecalign_f1": partial(self.statistic, figure="vecalign_f1")}

    def export(self, folder: Path) -> None:
        # A model that learnt from a teacher alone was never centred, and its vectors must stay in the teacher's space.
        is_centred = getattr(self.parts.get("teacher"), "share", 0) < 1
        fit_means(self.encoder, self.datamodule.members(), with_layer=is_centred)
        self.prepared_for = None  # so that training on forgets both
        self.encoder.save(folder)


def encode_sides(
    encoder: TextEncoder, pairs: Sequence[tuple[str, str]], languages: Sequence[str | None]
) -> list[Tensor]:
    """As the aligner encodes them."""
    return [
        encoder.encode([normalise(pair[side]) for pair in pairs], code, raw=True) for side, code in enumerate(languages)
    ]


def fit_means(encoder: TextEncoder, sets: Sequence[ParallelDataModule], with_layer: bool) -> None:
    """Give the encoder each language's mean over the training data, and its language layer.

    The layer is fitted on the dev pairs, since a language's mean moves with the kind of text.
    """
    vectors, means = defaultdict(list), []
    for data in sets:
        pairs = data.training_sample()
        sides = encode_sides(encoder, pairs, data.languages)
        for code, side in zip(data.languages, sides, strict=True):
            vectors[code].append(side)
        if len(data.pairs["dev"]) >= _FEWEST_PAIRS_FOR_A_MEAN:
            pairs = data.pairs["dev"]
            sides = encode_sides(encoder, pairs, data.languages)
        if encoder.tokenizer.named_prompts:  # a caller may name no language, and so give no tag
            sides += encode_sides(encoder, pairs, _UNNAMED)
        means += [side.mean(0) for side in sides]
    encoder.means = {code: torch.cat(sides).mean(0) for code, sides in vectors.items()}
    if with_layer:
        encoder.add_language_layer(torch.stack(means))


def describe_serving(encoder: TextEncoder, data: ParallelDataModule, evaluation: Evaluation) -> None:
    """Add the P@1 of the served vectors to the card, and as a warning if it falls short of the centred one."""
    ways: dict[str, Sequence[str | None]] = {"no language named": _UNNAMED}
    if encoder.tokenizer.named_prompts:
        ways["each language's `prompt_name`"] = data.languages
    for how, languages in ways.items():
        sides = zip(zip(*data.pairs["dev"], strict=True), languages, strict=True)
        units = (nn.functional.normalize(encoder.encode(texts, code), dim=1) for texts, code in sides)
        served = float(retrieval_scores(*units)[0].mean())
        is_as_scored = served >= evaluation.figures["p_at_1"] - _MOST_LOST_IN_SERVING
        note = f"In plain sentence-transformers, with {how}, P@1 on the dev pairs is {served:.4f}."
        (evaluation.notes if is_as_scored else evaluation.warnings).append(note)
