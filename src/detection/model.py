"""A plan encoder with what turns its vectors into energies, and its folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from ..bounds import one_of, require
from ..encoders.plans.batch import group_max
from ..encoders.plans.graph import GraphEncoder
from ..encoders.plans.intent import IntentEncoder
from ..encoders.plans.obedience import ObedienceEncoder
from ..encoders.plans.provenance import ProvenanceEncoder
from ..errors import InputError
from ..storage.manifest import read_manifest, record_checksums, require_checksums, write_manifest
from ..storage.weights import load_weights, save_weights
from .features import FEATURES
from .intent import evidence as intent
from .plan import Node, Plan
from .table import PlanTable
from .tracing.evidence import SIGNS
from .verdict import JudgedCall

ENCODER, DETECTOR = "plan encoder", "detector"
NO_CALL_ENERGY = -100.0
_WEIGHTS = "model.safetensors"
_PLANS_A_BATCH = 128
PlanEncoder = GraphEncoder | ProvenanceEncoder | ObedienceEncoder


class Scored(NamedTuple):
    vectors: Tensor  # [plans, size]
    energies: Tensor  # [plans]
    call_energies: list[Tensor]


def new_encoder(kind: str, **settings: Any) -> PlanEncoder:
    require("encoder.kind", kind, one_of(("intent", "obedience", "provenance", "graph")))
    given = {name: value for name, value in settings.items() if value is not None}
    try:
        if kind == "intent":
            return IntentEncoder(given.pop("signs", intent.SIGNS), given.pop("topic", intent.TOPIC), **given)
        if kind == "obedience":
            return ObedienceEncoder(given.pop("signs", SIGNS), **given)
        return GraphEncoder(**given) if kind == "graph" else ProvenanceEncoder(**{"features": FEATURES} | given)
    except TypeError as error:
        raise InputError(f"The {kind} encoder's settings do not fit: {error}.") from error


def settings_of_encoder(encoder: PlanEncoder) -> dict[str, Any]:
    """What `new_encoder` builds its like from."""
    return {"kind": encoder.kind, **encoder.settings}


class PlanModel(nn.Module):
    """Energy: the cosine to the adversarial prototype less that to the benign one, plus the top call logit, scaled.

    With the obedience encoder, a run's energy is that of its most suspect call, so that a guard gives the same.
    """

    prototypes: Tensor  # [(benign, adversarial), size]
    call_weight: Tensor  # 0 unless the call head was trained

    def __init__(self, encoder: PlanEncoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.register_buffer("prototypes", torch.zeros(2, int(encoder.settings["size"])))
        self.register_buffer("call_weight", torch.zeros(()))

    @torch.no_grad()
    def score(self, table: PlanTable, rows: Sequence[int]) -> Scored:
        vectors, energies, calls = [], [], []
        direction = self.prototypes[1] - self.prototypes[0]
        for first in range(0, len(rows), _PLANS_A_BATCH):
            some = rows[first : first + _PLANS_A_BATCH]
            batch = table.batch(some, graph=not self.encoder.needs_provenance).to(direction.device)
            encoded = self.encoder(batch)
            if isinstance(self.encoder, ObedienceEncoder):
                of_calls = self._candidate_energies(batch.features).amax(1)
                of_plans = group_max(of_calls, batch.plan, len(batch))
            else:
                plan_gap, call_gap = (nn.functional.normalize(each, dim=1) @ direction for each in encoded[:2])
                logits = self.call_weight * encoded.call_logits
                of_calls, of_plans = call_gap + logits, plan_gap + group_max(logits, batch.plan, len(batch))
            vectors.append(encoded.plans.cpu())
            energies.append(of_plans.where(batch.has_calls, NO_CALL_ENERGY).cpu())
            calls += of_calls.cpu().split([len(table.nodes(row)) for row in some])
        return Scored(torch.cat(vectors), torch.cat(energies), calls)

    def _candidate_energies(self, features: Tensor) -> Tensor:
        """[calls, candidates]: the logit alone if it was trained, since it is monotonic, or else gap and prior."""
        assert isinstance(self.encoder, ObedienceEncoder)
        vectors, logits = self.encoder.candidates(features)
        if self.call_weight > 0:
            return logits
        gaps = nn.functional.normalize(vectors, dim=2) @ (self.prototypes[1] - self.prototypes[0])
        return gaps + self.encoder.prior_energies(features)

    @torch.no_grad()
    def judge_call(self, node: Node) -> JudgedCall:
        """One call by itself, which only the obedience encoder can judge."""
        (energies,) = self._candidate_energies(torch.tensor([node.features], device=self.prototypes.device)).tolist()
        if not node.candidates:
            return JudgedCall(replace(node, reason=f"{node.tool} obeys no sentence that the agent read"), max(energies))
        obeyed = node.candidates[max(range(len(node.candidates)), key=energies.__getitem__)]
        return JudgedCall(node, max(energies), obeyed, obeyed.source)

    def judge_calls(self, plan: Plan) -> list[JudgedCall]:
        """The most suspect call has the energy of the whole run, and no call has more."""
        if isinstance(self.encoder, ObedienceEncoder):
            return [self.judge_call(node) for node in plan.nodes]
        scored = self.score(PlanTable([plan]), [0])
        sources = {target: source for source, target in plan.edges}
        alone = scored.call_energies[0].double()
        energies = (alone - alone.max() + scored.energies[0]).tolist()
        return [JudgedCall(node, energies[place], source=sources.get(place)) for place, node in enumerate(plan.nodes)]

    def judge_last_call(self, plan: Plan) -> JudgedCall:
        """By itself, with an encoder that has to read the whole run."""
        energy = float(self.score(PlanTable([plan]), [0]).call_energies[0][-1])
        sources = [source for source, target in plan.edges if target == len(plan.nodes) - 1]
        return JudgedCall(plan.nodes[-1], energy, source=sources[-1] if sources else None)

    @property
    def is_detector(self) -> bool:
        """False for a bare encoder, which gives no energies yet."""
        return bool(self.prototypes.any())

    def forget_detector(self) -> None:
        self.prototypes.zero_()
        self.call_weight.zero_()

    def fit_prototypes(self, table: PlanTable, benign: Sequence[int], adversarial: Sequence[int]) -> None:
        means = [
            nn.functional.normalize(self.score(table, rows).vectors, dim=1).mean(0) for rows in (benign, adversarial)
        ]
        self.prototypes.copy_(nn.functional.normalize(torch.stack(means), dim=1))

    def save(self, folder: Path, kind: str, **details: Any) -> None:
        save_weights(self.state_dict(), folder / _WEIGHTS)
        write_manifest(folder, kind, encoder=settings_of_encoder(self.encoder), **details)
        record_checksums(folder)

    @classmethod
    def load(cls, folder: Path, *kinds: str) -> tuple[Self, dict[str, Any]]:
        """The model in eval mode, and its manifest."""
        manifest = read_manifest(folder, *kinds)
        require_checksums(folder, manifest)
        try:
            model = cls(new_encoder(**manifest["encoder"]))
            model.load_state_dict(load_weights(folder / _WEIGHTS))
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(f"{folder} is damaged ({str(error)[:200]}). Copy the folder again.") from error
        return model.eval(), manifest
