"""What the two execution tasks share: choosing the encoder."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..datamodules.plans import PlanDataModule
from ..detection.model import DETECTOR, ENCODER, PlanEncoder, PlanModel, new_encoder
from ..detection.reading import NO_PROVENANCE
from ..errors import InputError
from ..storage.weights import names_a_checkpoint, read_run_checkpoint
from .base import Task

log = logging.getLogger(__name__)


class ExecutionTask(Task):
    """The base of both stages. The other arguments are those of `Task`.

    Args:
        encoder: An `ObedienceEncoder`, a `ProvenanceEncoder` or a `GraphEncoder`, or a `functools.partial` of
            `new_encoder`. By default traces get `kind_for_traces`, and plan rows the graph encoder.
        lr: None takes the encoder's own default.
        init_from: The `final/` or a checkpoint of either stage.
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

    def defaults_for(self, kind: str) -> dict[str, float]:
        """The settings in which this task's new encoder of that kind differs from the class's own defaults."""
        return {}

    def default_lr(self) -> float:
        return self.model.encoder.default_lr

    def configure_data(self, data: Any) -> None:
        self._require_part("data", data, PlanDataModule)

    def prepare(self, data: Any) -> None:
        if not hasattr(self, "model"):
            self.model = self._new_model(data).to(self.device)
        encoder = self.model.encoder
        if encoder.needs_provenance and not data.table.has_provenance:
            raise InputError(f"{data.first_plan_row}: {NO_PROVENANCE}")
        data.use_features(encoder.features_version)
        if not self._lr_is_given:
            self.lr = self.make_optimizer.keywords.get("lr", self.default_lr())
        self.data = data
        if self.will_train:
            size = sum(each.numel() for each in encoder.parameters())
            log.info("Encoder: %s, %s parameters", encoder.kind, f"{size:,}")
            data.connect(encoder)

    def _new_model(self, data: PlanDataModule) -> PlanModel:
        asked = {
            name: value for name, value in getattr(self._make_encoder, "keywords", {}).items() if value is not None
        }
        if self.init_from is None:
            for_traces = self.kind_for_traces if data.features == 2 else "provenance"
            kind = asked.get("kind", for_traces if data.table.has_provenance else "graph")
            return PlanModel(self._make_encoder(**self.defaults_for(kind) | asked | {"kind": kind}))
        settings, weights = _stored_model(Path(self.init_from).expanduser())
        for name, value in asked.items():
            if name != "dropout" and value != settings.get(name, value):
                raise InputError(
                    f"encoder.{name} is {value}, but task.init_from holds {settings[name]}. Leave one of them out."
                )
        model = PlanModel(self._make_encoder(**settings | asked))
        try:  # an older checkpoint lacks a call head that did not train
            model.load_state_dict(model.encoder.call_head.state_dict(prefix="encoder.call_head.") | weights)
        except RuntimeError as error:
            raise InputError(f"{self.init_from} does not fit the encoder. Give the sizes of its run.") from error
        return model

    def on_fit_start(self) -> None:
        if self.model.encoder.kind != "graph":  # its products take less time than waking a second thread
            torch.set_num_threads(1)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["plan_encoder"] = {"kind": self.model.encoder.kind, **self.model.encoder.settings}
        # A frozen call head is left out of the weights, but no pretrained model could give it back.
        checkpoint["call_head"] = self.model.encoder.call_head.state_dict(prefix=self.optional_parts[0])

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if not hasattr(self, "model"):  # `load_from_checkpoint` has no data to choose the encoder by
            self.model = PlanModel(self._make_encoder(**_encoder_settings(checkpoint)))
        checkpoint["state_dict"] = checkpoint.get("call_head", {}) | checkpoint["state_dict"]
        super().on_load_checkpoint(checkpoint)


def _encoder_settings(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """The checkpoints of format 1 and 2 record no settings, so the caller's are used."""
    is_graph = "model.encoder.tokens.weight" in checkpoint["state_dict"]
    return checkpoint.get("plan_encoder", {"kind": "graph" if is_graph else "provenance"})


def _stored_model(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The settings of its encoder, and the weights of a `PlanModel`."""
    if not names_a_checkpoint(path):
        model = PlanModel.load(path, ENCODER, DETECTOR)[0]
        return {"kind": model.encoder.kind, **model.encoder.settings}, model.state_dict()
    checkpoint = read_run_checkpoint(path)
    state = checkpoint.get("call_head", {}) | checkpoint["state_dict"]
    if "model.prototypes" not in state:
        raise InputError(f"{path} holds no plan encoder. Name a checkpoint of Stage 1 or Stage 2 in task.init_from.")
    weights = {name.removeprefix("model."): value for name, value in state.items() if name.startswith("model.")}
    return _encoder_settings(checkpoint), weights
