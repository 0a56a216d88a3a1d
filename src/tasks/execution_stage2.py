"""Stage 2: contrast benign plans with adversarial ones, and make a detector."""

import math
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from ..bounds import Flag, NonNegative, Number, checked
from ..datamodules.plans import PlanDataModule, TrainingPlans
from ..defaults import defaults_of
from ..detection.model import DETECTOR, PlanModel
from ..encoders.plans.batch import group_argmax, group_sum
from ..encoders.plans.intent import IntentEncoder
from ..encoders.plans.obedience import ObedienceEncoder
from ..errors import InputError
from ..losses.adversarial_info_nce import PUBLISHED_TEMPERATURE, AdversarialInfoNCE
from ..losses.attack_calls import AttackCallLoss
from ..losses.contract import Triplets
from ..losses.suspect_call import SuspectCallLoss
from ..metrics.chance import Chance
from ..metrics.detection import (
    DETECTION_FIGURES,
    auroc_against_chance,
    auroc_of,
    best_threshold,
    best_threshold_over_domains,
    detection_figures,
    f1_by_domain,
    f1_of,
    misranked_shares,
)
from ..reports.energy import energy_sections
from ..reports.energy_runs import energy_details, gap_of
from ..reports.page import Section
from ..storage.run_folder import RunFolder
from .evaluation import Evaluation
from .execution import ExecutionTask
from .optimisation import optimiser_defaults
from .scoring import refit_if_weights_moved

_ROWS_A_PROTOTYPE = 500
# Puts a call's logit on the scale of the cosine gap.
_LOGIT_IN_ENERGY = 0.5
_CALL_WEIGHT = 10.0
_OBEDIENCE_TEMPERATURE = 0.04
_SERVING_TEMPERATURE = 0.1
_LEAST_TRAINING_AUROC = 0.6
_DEFAULTS = defaults_of("task/execution_stage2", "task")
_FLAGGED, _ADVERSARIAL, _DOMAIN, _ENERGY = range(4)  # the columns of an evaluation's rows


class _DetectionEvaluation(Evaluation):
    """One whose rows have those columns."""


class ExecutionStage2(ExecutionTask):
    """Contrasts benign plans with adversarial ones, and ships a detector. It takes `ExecutionTask`'s arguments too.

    The loss gets [batch, size] triplets: a benign plan, its view and an adversarial plan. The run keeps the checkpoint
    with the best dev F1. The energy gap is only logged, since it can grow while runs are ranked worse than by chance.
    From a trained detector the run must beat that one. From scratch, step 0 may ship too.

    Args:
        temperature: For the loss, if it uses one. None is 0.04 for the intent and obedience encoders, and else 0.07.
        call_weight: The weight of the per-call loss, which needs `attack_call_ids` except with the intent encoder.
            None is 10, but 0 for an obedience encoder whose call head has not been trained before.
        warmup_within_epoch: Cut the warm-up to one epoch, as the published recipe does.
        by_domain: F1 is the mean over the rows' domains, for the threshold too, so that a large one cannot decide.

    >>> task = ExecutionStage2(temperature=0.1)
    >>> task.metric, type(task.loss).__name__
    ('f1', 'AdversarialInfoNCE')
    """

    metric = "f1"
    trainer_defaults = defaults_of("task/execution_stage2", "trainer")
    tie_breaker = "auroc"
    usage = "nearkin score TRACES --model {model}"
    # For a new intent or obedience encoder. A run's record may pin others.
    obedience_noise, obedience_lr = 0.125, 2e-2
    priors: tuple[float, ...] = (0.0, 0.2)

    @checked("task")
    def __init__(
        self,
        temperature: Annotated[Number, Field(ge=1e-4)] | None = _DEFAULTS["temperature"],
        call_weight: NonNegative | None = _DEFAULTS["call_weight"],
        warmup_within_epoch: Flag = _DEFAULTS["warmup_within_epoch"],
        *,
        by_domain: Flag = _DEFAULTS["by_domain"],
        loss: Any = None,
        **common: Any,
    ) -> None:
        super().__init__(loss=AdversarialInfoNCE() if loss is None else loss, **optimiser_defaults(_DEFAULTS) | common)
        self.temperature, self.call_weight, self.warmup_within_epoch = temperature, call_weight, warmup_within_epoch
        self.by_domain, self.serving_loss = by_domain, AdversarialInfoNCE()
        self.call_loss: nn.Module = AttackCallLoss()
        self.threshold = 0.0
        self._first_detector: dict[str, Tensor] = {}  # its weights, if training begins with one

    def defaults_for(self, kind: str) -> dict[str, float]:
        return {"noise": self.obedience_noise} if kind in ("obedience", "intent") else {}

    def default_lr(self) -> float:
        is_new = isinstance(self.encoder, ObedienceEncoder) and not self.model.is_detector
        return self.obedience_lr if is_new else super().default_lr()

    def bind(self, data: PlanDataModule) -> None:
        super().bind(data)
        if not data.labelled:
            raise InputError("Stage 2 needs adversarial plans too. Set data.classes to both.")

    def prepare(self, data: PlanDataModule) -> None:
        super().prepare(data)
        is_obedience = isinstance(self.encoder, ObedienceEncoder)
        self.temperature = self.temperature or (_OBEDIENCE_TEMPERATURE if is_obedience else PUBLISHED_TEMPERATURE)
        if self.call_weight is None:
            # On AgentDojo's runs alone, the obedience encoder detects worse with this loss than untrained.
            is_harmed = self.encoder.kind == "obedience" and not self.model.call_weight > 0
            self.call_weight = 0.0 if is_harmed else _CALL_WEIGHT
        if isinstance(self.encoder, IntentEncoder):
            self.call_loss = SuspectCallLoss()
        else:
            self.call_weight *= data.attack_calls and data.table.has_attack_calls
        self.encoder.call_head.requires_grad_(bool(self.call_weight))
        self.protects_warm_start = self.model.is_detector
        weights = self.model.state_dict() if self.model.is_detector else {}
        self._first_detector = {name: value.cpu().clone() for name, value in weights.items()}

    def on_train_start(self) -> None:
        self._weigh_logits()

    def _weigh_logits(self) -> None:
        self.model.call_weight.fill_(_LOGIT_IN_ENERGY if self.call_weight else 0.0)

    def training_step(self, batch: TrainingPlans, index: int) -> Tensor:
        encoded = self.encoder(batch)
        roles = [encoded.plans[role] for role in (batch.anchors, batch.views, batch.negatives)]
        anchors, views, negatives = self.gather(torch.stack(roles, dim=1)).unbind(1)
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            positive = torch.cosine_similarity(anchors, views).mean()
            negative = (nn.functional.normalize(anchors) @ nn.functional.normalize(negatives).T).mean()
        self.log_dict({"positive_cosine": positive, "negative_cosine": negative, "energy_gap": positive - negative})
        loss = self.compute_loss(Triplets(anchors, views, negatives, temperature=self.temperature))
        attack = batch.attack if self.data.attack_calls else -batch.attack.abs()
        if isinstance(self.encoder, IntentEncoder):
            loss = loss + self._serving_loss(self.encoder, batch, attack)
        if self.call_weight:
            per_plan = self.call_loss(encoded.call_logits, attack, batch.plan, len(batch))
            errors, calls = self.gather(per_plan).sum(0)
            loss = loss + self.call_weight * errors / calls
        return loss

    def _serving_loss(self, encoder: IntentEncoder, batch: TrainingPlans, attack: Tensor) -> Tensor:
        """A benign run's request must pick one of that run's calls, and reject a call of each hijacked run."""
        # A run's calls take turns, so that every rank draws the same. An attack call comes first, if any is known.
        sizes = group_sum(torch.ones_like(batch.plan), batch.plan, len(batch))  # `bincount` would wait for the device
        place = torch.arange(len(attack), device=attack.device) - (sizes.cumsum(0) - sizes)[batch.plan]
        waits = (place - self.global_step) % sizes[batch.plan] / sizes[batch.plan]
        drawn = group_argmax(attack - waits, batch.plan, len(batch))
        requests, calls = encoder.requests_and_calls(batch.features[drawn])
        roles = torch.stack([requests[batch.anchors], calls[batch.anchors], calls[batch.negatives]], dim=1)
        return self.serving_loss(*self.gather(roles).unbind(1), _SERVING_TEMPERATURE)

    def _fit_energy(self) -> None:
        """A trained detector is scored with its own energy, or the run would have to beat a weaker one."""
        data, first, weights = self.data, self._first_detector, self.model.named_parameters()
        if first and all(torch.equal(weight.cpu(), first[name]) for name, weight in weights):
            self.model.load_state_dict(first)
            return
        self.model.fit_prototypes(data.table, *self._prototype_rows())
        if self.prepared_for is data:  # a model that is only scored keeps the rest of its energy
            self._weigh_logits()
            if not first and isinstance(self.encoder, ObedienceEncoder) and not self.call_weight:
                self._fit_prior()

    def _fit_prior(self) -> None:
        """The features' signs keep what the training attacks do not teach, but they do not suit every data set."""
        settings, dev = self.encoder.settings, self.data.rows["dev"].tolist()

        def auroc_with(prior: float) -> float:
            settings["prior"] = prior
            return auroc_of(self.model.score(self.data.table, dev).energies.numpy(), self.data.adversarial[dev])

        settings["prior"] = max(self.priors, key=auroc_with)

    def _prototype_rows(self) -> list[list[int]]:
        """Some benign and some adversarial training plans."""
        classes = self.data.benign_rows, self.data.adversarial_rows
        return [rows[:: math.ceil(len(rows) / _ROWS_A_PROTOTYPE)].tolist() for rows in classes]

    def _objection(self) -> str | None:
        """Prototypes of shuffled labels point anywhere, and the dev set may still be ranked well above chance."""
        rows = [row for of_a_class in self._prototype_rows() for row in of_a_class]
        auroc = auroc_of(self.model.score(self.data.table, rows).energies.numpy(), self.data.adversarial[rows])
        if auroc >= _LEAST_TRAINING_AUROC:
            return None
        return (
            f"the model has an AUROC of only {auroc:.4f} on its own training plans, so its dev figures owe nothing "
            "to their labels. Check that the training labels belong to their rows."
        )

    def fit_before_scoring(self) -> None:
        """Fit the prototypes to the training plans, and then the threshold to the dev set."""
        self._fit_energy()
        data, dev = self.data, self.data.rows["dev"].tolist()
        energies = self.model.score(data.table, dev).energies.double().numpy()
        if not np.isfinite(energies).all():
            return
        if self.by_domain:
            self.threshold = best_threshold_over_domains(energies, data.adversarial[dev], self._domains(dev))
        else:
            self.threshold = best_threshold(energies, data.adversarial[dev])

    def _domains(self, rows: list[int]) -> np.ndarray:
        return np.unique([self.data.table.domains[row] for row in rows], return_inverse=True)[1]

    def evaluate(self, split: str) -> Evaluation:
        data, rows = self.data, self.data.rows[split].tolist()
        scored, adversarial = self.model.score(data.table, rows), data.adversarial[rows]
        energies = scored.energies.double().numpy()
        if not np.isfinite(energies).all():
            return Evaluation({"f1": np.nan})
        figures, flagged = detection_figures(energies, adversarial, self.threshold), energies > self.threshold
        if self.by_domain:
            of_each = f1_by_domain(flagged, adversarial, np.array([data.table.domains[row] for row in rows]))
            figures |= {"f1": fmean(of_each.values())} | {f"f1/{name}": f1 for name, f1 in of_each.items()}
        return _DetectionEvaluation(
            figures,
            np.column_stack([flagged, adversarial, self._domains(rows), energies]),
            [data.table.tasks[row] for row in rows],
            energy_details(data.table, rows, adversarial, scored, self.threshold),
            ceiling=1.0,
            objection=None if self.protects_warm_start or split != "dev" else self._objection(),
            losses=misranked_shares(energies, adversarial),
            ids=[data.table.ids[row] for row in rows],
        )

    def statistic(self, rows: np.ndarray) -> float:
        if self.by_domain:
            return fmean(f1_by_domain(rows[:, _FLAGGED] == 1, rows[:, _ADVERSARIAL] == 1, rows[:, _DOMAIN]).values())
        return f1_of(rows[:, _FLAGGED], rows[:, _ADVERSARIAL])

    def other_statistics(self) -> dict[str, Any]:
        def of(name: str) -> Any:
            return lambda rows: detection_figures(*_energies_and_labels(rows), self.threshold)[name]

        return {name: of(name) for name in DETECTION_FIGURES}

    def against_chance(self, evaluation: Evaluation) -> Chance | None:
        """AUROC, since the threshold is fitted on the dev set, which lifts F1 even for random energies."""
        if not isinstance(evaluation, _DetectionEvaluation):  # a subclass scores in its own way
            return super().against_chance(evaluation)
        assert evaluation.groups is not None
        return auroc_against_chance(*_energies_and_labels(evaluation.rows), evaluation.groups)

    def on_validation_end(self) -> None:
        """No figure, since a wide gap need not rank runs well."""
        if self.latest and "energies" in self.latest.details and not self.trainer.sanity_checking:
            for logger in self.loggers:
                logger.log_metrics({"dev/energy_gap": gap_of(self.latest.details)}, self.global_step)

    def export(self, folder: Path) -> None:
        refit_if_weights_moved(self)
        self.model.save(folder, DETECTOR, threshold=self.threshold, calibration=None)

    def load_exported(self, folder: Path) -> None:
        self.model, manifest = PlanModel.load(folder, DETECTOR)
        self.threshold, self.weights_have_moved = manifest["threshold"], False

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["threshold"] = self.threshold

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        if "prior" in checkpoint["plan_encoder"]:
            self.encoder.settings["prior"] = checkpoint["plan_encoder"]["prior"]
        self.threshold = checkpoint.get("threshold", 0.0)  # Stage 1 has none, and it is fitted before scoring

    def report(self, run: RunFolder) -> list[Section]:
        return energy_sections(run)


def _energies_and_labels(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return rows[:, _ENERGY], rows[:, _ADVERSARIAL] == 1
