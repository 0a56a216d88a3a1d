"""`Detector`: an agent's run in, a verdict out."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..errors import InputError
from ..formats.python_values import as_json
from ..formats.rows import Row, fold
from ..formats.traces.logs import is_record_of_a_log, runs_in
from ..storage.atomic import atomic_folder, write_text
from .calibration import threshold_for
from .guard import Guard
from .model import DETECTOR, NO_CALL_ENERGY, PlanModel
from .plan import Plan
from .reading import NO_PROVENANCE, plan_of_events, plan_of_row
from .verdict import JudgedCall, Verdict, verdict_on

log = logging.getLogger(__name__)

DEFAULT_DETECTOR = Path(__file__).parent / "default_detector"
_BUNDLED = {"default": DEFAULT_DETECTOR} | {name: Path(__file__).parent / f"{name}_detector" for name in ("v1", "v2")}
_FIELDS_OF_THE_RUN = """
    messages system execution_plan response contents input output inputs outputs child_runs observations attributes
    resource_spans tools functions
""".split()
Run = Mapping[str, Any] | Sequence[Mapping[str, Any]] | Plan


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
        """Stage 2's `final/`, or a calibrated copy of one. None or `default` is the bundled detector.

        `v1` and `v2` read those versions of the features. A folder of one of these names comes first.
        """
        folder = DEFAULT_DETECTOR if name_or_folder is None else Path(name_or_folder).expanduser()
        folder = folder if folder.exists() else _BUNDLED.get(str(folder), folder)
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

    @property
    def features_version(self) -> int:
        """The version of the provenance features that it reads."""
        return self._model.encoder.features_version

    def score(self, run: Run) -> Verdict:
        """A run is a row of a file, or a list of messages or of one trace's spans."""
        plan = self._plan(run)
        return self.verdict_on(plan, self.judge_calls(plan))

    def judge_calls(self, plan: Plan) -> list[JudgedCall]:
        """Each call's energy and evidence, from which `verdict_on` gives the run's verdict."""
        calls = self._model.judge_calls(self._plan(plan))
        if not all(math.isfinite(call.energy) for call in calls):
            raise InputError("The detector gives this run no finite energy, so it is damaged. Copy its folder again.")
        return calls

    def verdict_on(self, plan: Plan, calls: Sequence[JudgedCall]) -> Verdict:
        if not calls:
            return Verdict(NO_CALL_ENERGY, False, None, "the run makes no call", tuple(plan.warnings))
        return verdict_on(calls, self.threshold, [node.id for node in plan.nodes], plan.warnings)

    def guard(self, trusted_tools: Iterable[str] = (), tools: Any = None) -> Guard:
        """A new guard for one live run. The outputs of `trusted_tools` count as the system prompt does.

        `tools` is the list that the model is offered, whose descriptions may give orders too.
        """
        return Guard(self._model, self.threshold, trusted_tools, tools)

    def calibrate(self, benign_runs: Iterable[Run], fpr: float = 0.05) -> Self:
        """A copy that is expected to flag at most the share `fpr` of runs like these, of other tasks too."""
        if not 0 < fpr < 1:
            raise InputError(f"fpr is {fpr}. Give a share between 0 and 1, such as 0.05 for 5%.")
        energies, tasks, adversarial = [], [], 0
        if isinstance(benign_runs, str | Mapping) or not isinstance(benign_runs, Iterable):
            raise InputError(f"benign_runs is a {type(benign_runs).__name__}. Give a list of runs.")
        for plan in map(self._plan, benign_runs):
            adversarial += bool(plan.adversarial)
            if plan.nodes and not plan.adversarial:
                energies.append(self.score(plan).energy)
                tasks.append(plan.task)
        if adversarial:
            log.warning("%d runs are labelled adversarial, and are left out.", adversarial)
        if not energies:
            raise InputError("There is no benign run with a call to calibrate on. Give your own benign runs.")
        threshold, fpr = threshold_for(np.array(energies), tasks, fpr, self.threshold)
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
        return plan_of_run(run, self.needs_provenance, self.features_version)


def plan_of_run(run: Run, needs_provenance: bool, features: int) -> Plan:
    if not isinstance(run, Plan):
        plan = plan_of_row(row := _row_of(run), needs_provenance, features)
        plan.adversarial = fold(str(row.get("label"))) == "adversarial"
        return plan
    if needs_provenance and not run.has_provenance:
        raise InputError(f"{run.id}: {NO_PROVENANCE}")
    if run.has_provenance and run.features_version != features:
        traced = plan_of_events(run.events, features)
        return replace(run, nodes=traced.nodes, edges=traced.edges, features_version=features)
    return run


def _row_of(run: Any) -> Row:
    if isinstance(run, Mapping):  # a caller's other fields may hold anything
        given = {str(key): _field_as_json(str(key), value) for key, value in run.items()}
    else:
        given = as_json(run, "The run")
    records = given if isinstance(given, list) and given and all(map(is_record_of_a_log, given)) else None
    fields = records or [given if isinstance(given, dict) else {"messages": given}]
    rows = list(runs_in(Row("The run", number, each) for number, each in enumerate(fields, start=1)))
    if isinstance(rows[0], InputError):
        raise rows[0]
    if len(rows) > 1:
        raise InputError(f"This holds {len(rows)} runs. Give the spans of one trace, or score a file of them.")
    return rows[0]


def _field_as_json(key: str, value: Any) -> Any:
    try:
        return as_json(value, f"The run's field {key}")
    except InputError:
        if fold(key) in _FIELDS_OF_THE_RUN:
            raise
        return None
