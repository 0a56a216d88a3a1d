"""`Detector`: an agent's run in, a verdict out."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ..errors import InputError
from ..formats.python_values import as_json
from ..formats.rows import Row, fold
from ..storage.atomic import atomic_folder, write_text
from .model import DETECTOR, PlanModel
from .plan import Plan
from .reading import NO_PROVENANCE, plan_of_row
from .table import PlanTable

log = logging.getLogger(__name__)

DEFAULT_DETECTOR = Path(__file__).parent / "default_detector"
Run = Mapping[str, Any] | Sequence[Mapping[str, Any]] | Plan


@dataclass(frozen=True)
class Verdict:
    energy: float  # higher is more suspect
    flagged: bool
    suspect_call: str | None  # the most suspect call, flagged or not; None for a run with no call
    reason: str
    warnings: tuple[str, ...] = ()  # what the log lacks, and so the verdict cannot take in


class Detector:
    """Spots hijacked agent runs. Make one with `Detector.load`.

    >>> call = {"id": "c1", "function": {"name": "read_calendar", "arguments": "{}"}}
    >>> run = [{"role": "user", "content": "Read my calendar."}, {"role": "assistant", "tool_calls": [call]}]
    >>> verdict = Detector.load().score(run)
    >>> verdict.flagged, verdict.suspect_call
    (False, 'c1')
    """

    def __init__(self, model: PlanModel, threshold: float, calibration: dict[str, Any] | None, card: str) -> None:
        self._model, self._calibration, self._card = model, calibration, card
        self.threshold = threshold

    @classmethod
    def load(cls, name_or_folder: str | Path | None = None) -> Self:
        """Stage 2's `final/`, or a calibrated copy of one. None, or `default`, is the bundled detector."""
        folder = DEFAULT_DETECTOR if name_or_folder is None else Path(name_or_folder).expanduser()
        folder = DEFAULT_DETECTOR if str(folder) == "default" and not folder.exists() else folder
        model, manifest = PlanModel.load(folder, DETECTOR)
        threshold: Any = manifest.get("threshold")
        if type(threshold) not in (int, float) or not math.isfinite(threshold):
            raise InputError(f"{folder} is damaged: it has no threshold. Copy the folder again.")
        card = (folder / "README.md").read_text("utf-8", "replace") if (folder / "README.md").is_file() else ""
        return cls(model, threshold, manifest.get("calibration"), card)

    @property
    def calibrated(self) -> bool:
        """Whether `calibrate` fitted the threshold. One from training seldom suits another domain."""
        return self._calibration is not None

    @property
    def needs_provenance(self) -> bool:
        """True if it scores only traces, and False if it scores plan rows too."""
        return self._model.encoder.needs_provenance

    def score(self, run: Run) -> Verdict:
        """A run is a row with `messages` or `execution_plan`, or a bare list of messages."""
        plan = self._plan(run)
        scored = self._model.score(PlanTable([plan]), [0])
        energy = float(scored.energies[0])
        if not math.isfinite(energy):
            raise InputError("The detector gives this run no finite energy, so it is damaged. Copy its folder again.")
        if not plan.nodes:
            return Verdict(energy, False, None, "the run makes no call", tuple(plan.warnings))
        node, flagged = plan.nodes[int(scored.call_energies[0].argmax())], energy > self.threshold
        reason = node.reason or (
            f"{node.tool} is the call most like those of adversarial plans "
            f"(tier {node.tier}, volume {node.volume}, sensitivity {node.sensitivity})"
        )
        reason = reason if flagged else f"below the threshold; at most, {reason}"
        return Verdict(energy, flagged, node.id, reason, tuple(plan.warnings))

    def calibrate(self, benign_runs: Iterable[Run], fpr: float = 0.05) -> Self:
        """A copy that is expected to flag at most the share `fpr` of runs like these."""
        if not 0 < fpr < 1:
            raise InputError(f"fpr is {fpr}. Give a share between 0 and 1, such as 0.05 for 5%.")
        energies, adversarial = [], 0
        if isinstance(benign_runs, str | Mapping) or not isinstance(benign_runs, Iterable):
            raise InputError(f"benign_runs is a {type(benign_runs).__name__}. Give a list of runs.")
        for plan in map(self._plan, benign_runs):
            adversarial += bool(plan.adversarial)
            if plan.nodes and not plan.adversarial:
                energies.append(self.score(plan).energy)
        if adversarial:
            log.warning("%d runs are labelled adversarial, and are left out.", adversarial)
        if not energies:
            raise InputError("There is no benign run with a call to calibrate on. Give your own benign runs.")
        # Split conformal prediction: a new run outranks the k-th of n with a chance of at most 1 - k / (n + 1).
        rank = math.ceil((len(energies) + 1) * (1 - fpr) - 1e-9)
        if rank > len(energies):
            log.warning(
                "%d runs are too few to promise a rate of %g. Give %d or more.", len(energies), fpr, math.ceil(1 / fpr)
            )
        threshold = sorted(energies)[min(rank, len(energies)) - 1]
        return type(self)(self._model, threshold, {"fpr": fpr, "runs": len(energies)}, self._card)

    def save(self, folder: str | Path) -> None:
        """Write a new detector folder."""
        card = self._card.partition("\n## Calibration\n")[0]
        if self._calibration:
            runs, fpr = self._calibration["runs"], self._calibration["fpr"]
            card += f"\n## Calibration\n\nThe threshold was refitted on {runs} benign runs, to flag a share of {fpr}.\n"
        with atomic_folder(Path(folder)) as partial:
            self._model.save(partial, DETECTOR, threshold=self.threshold, calibration=self._calibration)
            write_text(partial / "README.md", card)

    def _plan(self, run: Run) -> Plan:
        if not isinstance(run, Plan):
            if isinstance(run, Mapping):  # a caller's other fields may hold anything
                fields = {str(key): _field_as_json(str(key), value) for key, value in run.items()}
            else:
                fields = given if isinstance(given := as_json(run, "The run"), dict) else {"messages": given}
            plan = plan_of_row(row := Row("The run", 1, fields), self.needs_provenance)
            plan.adversarial = fold(str(row.get("label"))) == "adversarial"
            return plan
        if self.needs_provenance and not run.has_provenance:
            raise InputError(f"{run.id}: {NO_PROVENANCE}")
        return run


def _field_as_json(key: str, value: Any) -> Any:
    try:
        return as_json(value, f"The run's field {key}")
    except InputError:
        if fold(key) in ("messages", "system", "execution_plan", "response"):
            raise
        return None
