"""What the two execution tasks share: choosing the encoder."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

from ..datamodules.plans import PlanDataModule
from ..detection.model import DETECTOR, ENCODER, PlanModel
from ..detection.reading import NO_PROVENANCE
from ..errors import InputError
from .base import Task

log = logging.getLogger(__name__)


class ExecutionTask(Task):
    """
    Args:
        encoder: A `functools.partial` that makes the encoder, since its default kind depends on the data.
        lr: None takes the encoder's own default.
        init_from: The `final/` of either stage.
    """

    data: PlanDataModule

    def __init__(
        self, encoder: Callable[..., Any], lr: float | None = None, init_from: str | None = None, **common: Any
    ) -> None:
        super().__init__(None, lr=0.0 if lr is None else lr, **common)
        self._require_part("encoder", encoder, partial)
        self._make_encoder, self._lr_is_given, self.init_from = encoder, lr is not None, init_from

    def prepare(self, data: Any) -> None:
        self._require_part("data", data, PlanDataModule)
        asked = getattr(self._make_encoder, "keywords", {})
        if self.init_from is None:
            kind = asked.get("kind") or ("provenance" if data.table.has_provenance else "graph")
            encoder = self._make_encoder(kind=kind)
        else:
            stored = PlanModel.load(Path(self.init_from), ENCODER, DETECTOR)[0].encoder
            settings = {"kind": stored.kind, **stored.settings}
            for name, value in asked.items():
                if value is not None and name != "dropout" and value != settings.get(name):
                    raise InputError(
                        f"encoder.{name} is {value}, but task.init_from holds {settings.get(name)}. Leave one of "
                        "them out."
                    )
            encoder = self._make_encoder(
                **settings | {name: value for name, value in asked.items() if value is not None}
            )
            encoder.load_state_dict(stored.state_dict())
        if encoder.needs_provenance and not data.table.has_provenance:
            raise InputError(f"{data.first_plan_row}: {NO_PROVENANCE}")
        self.lr = self.lr if self._lr_is_given else encoder.default_lr
        self.model = PlanModel(encoder).to(self.device)
        self.data = data
        if self.will_train:
            size = sum(each.numel() for each in encoder.parameters())
            log.info("Encoder: %s, %s parameters", encoder.kind, f"{size:,}")
            data.connect(encoder)

    def on_fit_start(self) -> None:
        if self.model.encoder.kind == "provenance":  # its products take less time than waking a second thread
            torch.set_num_threads(1)
