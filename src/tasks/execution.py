"""What the two execution tasks share: choosing the encoder."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from ..datamodules.plans import PlanDataModule
from ..detection.model import DETECTOR, ENCODER, PlanEncoder, PlanModel, new_encoder
from ..detection.reading import NO_PROVENANCE
from ..errors import InputError
from .base import Task

log = logging.getLogger(__name__)


class ExecutionTask(Task):
    """The base of both stages. The other arguments are those of `Task`.

    Args:
        encoder: An `ObedienceEncoder`, a `ProvenanceEncoder` or a `GraphEncoder`, or a `functools.partial` of
            `new_encoder`. By default traces get `kind_for_traces`, and plan rows the graph encoder.
        lr: None takes the encoder's own default.
        init_from: The `final/` of either stage.
    """

    data: PlanDataModule
    model: PlanModel
    trains_on_texts = False
    kind_for_traces = "obedience"
    optional_parts = ("model.encoder.call_head.",)

    def __init__(
        self,
        encoder: Callable[..., Any] | None = None,
        lr: float | None = None,
        init_from: str | Path | None = None,
        **common: Any,
    ) -> None:
        super().__init__(None, lr=0.0 if lr is None else lr, **common)
        self._lr_is_given, self.init_from = lr is not None, init_from
        self._make_encoder: Callable[..., Any] = partial(new_encoder)
        if isinstance(encoder, PlanEncoder) and init_from is None:
            self.model = PlanModel(encoder)
        elif isinstance(encoder, nn.Module):
            raise InputError(
                f"This encoder= choice does not suit {type(self).__name__}, which takes an ObedienceEncoder, a "
                "GraphEncoder or a ProvenanceEncoder, or else task.init_from. Leave it out."
            )
        elif encoder is not None:
            self._make_encoder = encoder

    def configure_data(self, data: Any) -> None:
        self._require_part("data", data, PlanDataModule)

    def prepare(self, data: Any) -> None:
        if not hasattr(self, "model"):
            self.model = PlanModel(self._new_encoder(data)).to(self.device)
        encoder = self.model.encoder
        if encoder.needs_provenance and not data.table.has_provenance:
            raise InputError(f"{data.first_plan_row}: {NO_PROVENANCE}")
        data.use_features(encoder.features_version)
        if not self._lr_is_given:
            self.lr = self.make_optimizer.keywords.get("lr", encoder.default_lr)
        self.data = data
        if self.will_train:
            size = sum(each.numel() for each in encoder.parameters())
            log.info("Encoder: %s, %s parameters", encoder.kind, f"{size:,}")
            data.connect(encoder)

    def _new_encoder(self, data: PlanDataModule) -> Any:
        asked = {
            name: value for name, value in getattr(self._make_encoder, "keywords", {}).items() if value is not None
        }
        if self.init_from is None:
            for_traces = self.kind_for_traces if data.features == 2 else "provenance"
            return self._make_encoder(kind=asked.get("kind", for_traces if data.table.has_provenance else "graph"))
        stored = PlanModel.load(Path(self.init_from), ENCODER, DETECTOR)[0].encoder
        settings = {"kind": stored.kind, **stored.settings}
        for name, value in asked.items():
            if name != "dropout" and value != settings.get(name):
                raise InputError(
                    f"encoder.{name} is {value}, but task.init_from holds {settings.get(name)}. Leave one of them out."
                )
        encoder = self._make_encoder(**settings | asked)
        encoder.load_state_dict(stored.state_dict())
        return encoder

    def on_fit_start(self) -> None:
        if self.model.encoder.kind != "graph":  # its products take less time than waking a second thread
            torch.set_num_threads(1)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["plan_encoder"] = {"kind": self.model.encoder.kind, **self.model.encoder.settings}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if not hasattr(self, "model"):  # `load_from_checkpoint` has no data to choose the encoder by
            # The checkpoints of format 1 and 2 record no settings, so the caller's are used.
            is_graph = "model.encoder.tokens.weight" in checkpoint["state_dict"]
            settings = checkpoint.get("plan_encoder", {"kind": "graph" if is_graph else "provenance"})
            self.model = PlanModel(self._make_encoder(**settings))
        super().on_load_checkpoint(checkpoint)
