"""Fitting the aligner's link model to gold links."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from ..alignment.features import FEATURES
from ..alignment.gold_lattice import negative_log_likelihood
from ..alignment.link_model import BUNDLED_WEIGHTS, LinkModel
from ..alignment.tokens import align_tokens
from ..bounds import NonNegative, checked
from ..datamodules.gold_links import GoldLinkDataModule, LatticeBatch
from ..defaults import defaults_of
from ..encoders.text.encoder import TextEncoder
from ..errors import InputError
from ..metrics.links import link_figures, names_of_stretches, stretches_of
from .base import Task
from .evaluation import Evaluation
from .optimisation import optimiser_defaults
from .suiting import refuse_text_options, require_data, require_text_encoder

_DEFAULTS = defaults_of("task/link_model", "task")
_LINKS_A_STRETCH = 100  # roughly, which brings the loss to the scale that the gradient is clipped at
_LEAST_DEVIATION = 0.02


class LinkModelTask(Task):
    """Fits the conditional random field that scores links, over a frozen encoder, and selects it by dev F1.

    The other arguments are those of `Task`.

    Args:
        encoder: The `TextEncoder` that the aligner will be used with. It may be None if the data is embedded already.
        start_from: `bundled` starts from the bundled weights, which the run must then beat. `scratch` starts from zero.
        bias_lr_factor: Biases and the weights of null links and gaps learn this many times as fast, without decay.
        link_weights: The version of the bundled weights.

    >>> LinkModelTask(None, start_from="scratch").model.linear.weight.any().item()
    False
    """

    metric = "f1"
    trainer_defaults = defaults_of("task/link_model", "trainer")
    usage = "nearkin align SOURCE TARGET --src-lang ar --tgt-lang en --model ENCODER --link-model {model}"
    data: GoldLinkDataModule

    @checked("task")
    def __init__(
        self,
        encoder: TextEncoder | None,
        start_from: Literal["bundled", "scratch"] = _DEFAULTS["start_from"],
        bias_lr_factor: NonNegative = _DEFAULTS["bias_lr_factor"],
        link_weights: Literal[1, 2] = _DEFAULTS["link_weights"],
        **common: Any,
    ) -> None:
        super().__init__(encoder, **optimiser_defaults(_DEFAULTS) | common)
        if self.loss is not None:
            raise InputError("The link model's loss is the likelihood of the gold links. Leave out loss=.")
        if encoder is not None:
            require_text_encoder(self, encoder)
            encoder.requires_grad_(False).keeps_unused_tags = True
        self.start_from, self.bias_lr_factor = start_from, bias_lr_factor
        self.model = LinkModel.from_file(BUNDLED_WEIGHTS[link_weights]) if start_from == "bundled" else LinkModel()
        if start_from == "scratch":
            for layer in (self.model.linear, self.model.curved[-1], self.model.null):
                nn.init.zeros_(layer.get_parameter("weight"))

    def bind(self, data: GoldLinkDataModule) -> None:
        require_data(self, data, GoldLinkDataModule)
        refuse_text_options(self)

    def prepare(self, data: GoldLinkDataModule) -> None:
        data.connect(self.encoder)
        if self.start_from == "scratch" and not self.model.mean.any():
            of_gold = torch.cat([each.features[each.link_penalties == 0, :FEATURES] for each in data.lattices])
            self.model.mean.copy_(of_gold.mean(0))
            self.model.deviation.copy_(of_gold.std(0).clamp(min=_LEAST_DEVIATION))

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The strong decay of the links' weights is what carries them over to other corpora."""
        named = dict(self.model.named_parameters())
        decayed = [named.pop(name) for name in ("linear.weight", "curved.0.weight", "curved.2.weight")]
        return [
            {"params": decayed},
            {"params": [*named.values()], "lr": self.lr * self.bias_lr_factor, "weight_decay": 0.0},
        ]

    def training_step(self, batch: LatticeBatch, index: int) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):
            weighted = zip(batch.weights, batch.lattices, strict=True)
            losses = torch.stack([weight * negative_log_likelihood(self.model, gold) for weight, gold in weighted])
        return self.gather(losses).sum() / _LINKS_A_STRETCH

    def evaluate(self, split: str) -> Evaluation:
        self.data.embed(self.encoder)
        golds: list[Any] = self.data.documents[split]
        found = (align_tokens(gold.embedded.sides, gold.embedded.units, gold.del_cost, self.model) for gold in golds)
        counts = stretches_of(found, [gold.document.links for gold in golds])
        figures = link_figures(counts.sum(0))
        ids = names_of_stretches([gold.document for gold in golds])
        return Evaluation({name: figures[name] for name in ("f1", "vecalign_f1")}, counts, ceiling=1.0, ids=ids)

    def statistic(self, rows: np.ndarray) -> float:
        return link_figures(rows.sum(0))["f1"]

    def other_statistics(self) -> dict[str, Any]:
        return {"vecalign_f1": lambda rows: link_figures(rows.sum(0))["vecalign_f1"]}

    def export(self, folder: Path) -> None:
        self.model.fitted_on = None if self.encoder is None else self.encoder.identity()
        self.model.save(folder)

    def load_exported(self, folder: Path) -> None:
        self.model = LinkModel.load(folder)
        if self.encoder is not None:
            self.model.require_suited(self.encoder)
