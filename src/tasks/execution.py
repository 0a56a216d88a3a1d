"""What the two execution tasks share: choosing the encoder, and storing it."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from ..datamodules.plans import PlanDataModule
from ..detection.detector import plan_of_run
from ..detection.model import DETECTOR, ENCODER, PlanEncoder, PlanModel, new_encoder, settings_of_encoder
from ..detection.reading import NO_PROVENANCE
from ..detection.table import PlanTable
from ..encoders.plans.batch import PlanBatch
from ..errors import InputError
from ..storage.migrations import make_checkpoint_current
from ..storage.weights import names_a_checkpoint, read_checkpoint
from .base import Task
from .optimisation import DEFAULT_OPTIMIZER
from .suiting import refuse_text_options, require_data

log = logging.getLogger(__name__)


class ExecutionTask(Task):
    """The base of both stages. The other arguments are those of `Task`.

    Args:
        encoder: An `IntentEncoder`, an `ObedienceEncoder`, a `ProvenanceEncoder` or a `GraphEncoder`, or a
            `functools.partial` of `new_encoder`. By default traces get one of `kinds_for_traces`, and plan rows the
            graph encoder.
        lr: None takes the encoder's own default.
        init_from: The `final/` or a checkpoint of either stage.
    """

    data: PlanDataModule
    model: PlanModel
    kinds_for_traces: ClassVar[dict[int, str]] = {1: "provenance", 2: "obedience", 3: "intent"}  # by `data.features`
    optional_weights = ("model.encoder.call_head.",)

    def __init__(
        self,
        encoder: Callable[..., Any] | None = None,
        lr: float | None = None,
        init_from: str | Path | None = None,
        **common: Any,
    ) -> None:
        super().__init__(None, lr=lr, **common)
        self.init_from, self.make_encoder = init_from, partial(new_encoder)
        if isinstance(encoder, PlanEncoder) and init_from is None:
            self.model, self.make_encoder = PlanModel(encoder), partial(new_encoder, **settings_of_encoder(encoder))
        elif isinstance(encoder, nn.Module):
            raise InputError(
                f"This encoder= choice does not suit {type(self).__name__}, which takes an IntentEncoder, an "
                "ObedienceEncoder, a GraphEncoder or a ProvenanceEncoder, or else task.init_from. Leave it out."
            )
        elif encoder is not None:
            self.make_encoder = encoder if isinstance(encoder, partial) else partial(encoder)

    def defaults_for(self, kind: str) -> dict[str, Any]:
        """The settings in which this task's new encoder of that kind differs from the class's own defaults."""
        return {}

    def default_lr(self) -> float:
        return self.encoder.default_lr

    @property
    def encoder(self) -> PlanEncoder:
        return self.model.encoder

    def bind(self, data: PlanDataModule) -> None:
        require_data(self, data, PlanDataModule)
        refuse_text_options(self)
        if not hasattr(self, "model"):
            self.model = self._new_model(data).to(self.device)
        if self.encoder.needs_provenance and not data.table.has_provenance:
            raise InputError(f"{data.first_plan_row}: {NO_PROVENANCE}")
        data.use_features(self.encoder.features_version)
        if self.hparams["lr"] is None:
            self.lr = (self.make_optimizer or DEFAULT_OPTIMIZER).keywords.get("lr", self.default_lr())

    def prepare(self, data: PlanDataModule) -> None:
        size = sum(each.numel() for each in self.encoder.parameters())
        log.info("Encoder: %s, %s parameters", self.encoder.kind, f"{size:,}")
        data.connect(self.encoder)

    def forward(self, runs: PlanBatch | Sequence[Any]) -> Tensor:
        """[runs, size] vectors of a batch, or of a list of runs as `Detector.score` takes them."""
        if not hasattr(self, "model"):
            raise InputError("The data chooses this task's encoder. Fit the task first, or load it from a checkpoint.")
        encoder = self.encoder
        if not isinstance(runs, PlanBatch):
            table = PlanTable(plan_of_run(run, encoder.needs_provenance, encoder.features_version) for run in runs)
            runs = table.batch(range(len(table)), graph=not encoder.needs_provenance).to(self.device)
        return encoder(runs).plans

    def _new_model(self, data: PlanDataModule) -> PlanModel:
        asked = {name: value for name, value in self.make_encoder.keywords.items() if value is not None}
        if self.init_from is None:
            for_traces = self.kinds_for_traces[data.features]
            kind = asked.get("kind", for_traces if data.table.has_provenance else "graph")
            return PlanModel(self.make_encoder(**self.defaults_for(kind) | asked | {"kind": kind}))
        settings, weights = _stored_model(Path(self.init_from).expanduser())
        for name, value in asked.items():
            if name != "dropout" and value != settings.get(name, value):
                raise InputError(
                    f"encoder.{name} is {value}, but task.init_from holds {settings[name]}. Leave one of them out."
                )
        model = PlanModel(self.make_encoder(**settings | asked))
        try:  # a checkpoint may lack a call head that did not train
            model.load_state_dict(model.encoder.call_head.state_dict(prefix="encoder.call_head.") | weights)
        except RuntimeError as error:
            raise InputError(f"{self.init_from} does not fit the encoder. Give the sizes of its run.") from error
        return model

    def on_fit_start(self) -> None:
        if self.encoder.kind != "graph":  # its products take less time than waking a second thread
            torch.set_num_threads(1)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["plan_encoder"] = settings_of_encoder(self.encoder)
        # A frozen call head is left out of the weights, but no pretrained model could give it back.
        checkpoint["call_head"] = self.encoder.call_head.state_dict(prefix=self.optional_weights[0])

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        make_checkpoint_current(checkpoint)
        if not hasattr(self, "model"):  # `load_from_checkpoint` has no data to choose the encoder by
            self.model = PlanModel(self.make_encoder(**checkpoint["plan_encoder"]))
        checkpoint["state_dict"] = checkpoint["call_head"] | checkpoint["state_dict"]
        super().on_load_checkpoint(checkpoint)


def _stored_model(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The settings of its encoder, and the weights of a `PlanModel`."""
    if not names_a_checkpoint(path):
        model = PlanModel.load(path, ENCODER, DETECTOR)[0]
        return settings_of_encoder(model.encoder), model.state_dict()
    checkpoint = read_checkpoint(path)
    if "plan_encoder" not in checkpoint:
        raise InputError(f"{path} holds no plan encoder. Name a checkpoint of Stage 1 or Stage 2 in task.init_from.")
    state = checkpoint["call_head"] | checkpoint["state_dict"]
    weights = {name.removeprefix("model."): value for name, value in state.items() if name.startswith("model.")}
    return checkpoint["plan_encoder"], weights
