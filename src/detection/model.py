"""A plan encoder with what turns its vectors into energies, and its folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from ..encoders.plans.batch import group_max
from ..encoders.plans.graph import GraphEncoder
from ..encoders.plans.provenance import ProvenanceEncoder
from ..errors import InputError, require_choice
from ..storage.manifest import read_manifest, record_checksums, require_checksums, write_manifest
from ..storage.weights import load_weights, save_weights
from .features import FEATURES
from .table import PlanTable

ENCODER, DETECTOR = "plan encoder", "detector"
NO_CALL_ENERGY = -100.0
_WEIGHTS = "model.safetensors"
_PLANS_A_BATCH = 128


class Scored(NamedTuple):
    vectors: Tensor  # [plans, size]
    energies: Tensor  # [plans]
    call_energies: list[Tensor]


def new_encoder(kind: str, **settings: Any) -> GraphEncoder | ProvenanceEncoder:
    require_choice("encoder.kind", kind, ("provenance", "graph"))
    given = {name: value for name, value in settings.items() if value is not None}
    try:
        return GraphEncoder(**given) if kind == "graph" else ProvenanceEncoder(**{"features": FEATURES} | given)
    except TypeError as error:
        raise InputError(f"The {kind} encoder's settings do not fit: {error}.") from error


class PlanModel(nn.Module):
    """Energy: the cosine to the adversarial prototype less that to the benign one, plus the top call logit, scaled."""

    prototypes: Tensor  # [(benign, adversarial), size]
    call_weight: Tensor  # 0 unless the call head was trained

    def __init__(self, encoder: GraphEncoder | ProvenanceEncoder) -> None:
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
            plan_gap, call_gap = (nn.functional.normalize(each, dim=1) @ direction for each in encoded[:2])
            logits = self.call_weight * encoded.call_logits
            vectors.append(encoded.plans.cpu())
            energies.append(
                (plan_gap + group_max(logits, batch.plan, len(batch))).where(batch.has_calls, NO_CALL_ENERGY).cpu()
            )
            calls += (call_gap + logits).cpu().split([len(table.nodes(row)) for row in some])
        return Scored(torch.cat(vectors), torch.cat(energies), calls)

    def fit_prototypes(self, table: PlanTable, benign: Sequence[int], adversarial: Sequence[int]) -> None:
        means = [
            nn.functional.normalize(self.score(table, rows).vectors, dim=1).mean(0) for rows in (benign, adversarial)
        ]
        self.prototypes.copy_(nn.functional.normalize(torch.stack(means), dim=1))

    def save(self, folder: Path, kind: str, **details: Any) -> None:
        save_weights(self.state_dict(), folder / _WEIGHTS)
        write_manifest(folder, kind, encoder={"kind": self.encoder.kind, **self.encoder.settings}, **details)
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
