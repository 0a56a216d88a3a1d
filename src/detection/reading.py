"""Rows of any form as plans, with their labels."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import xxhash

from ..errors import InputError
from ..formats.paths import PathSpec, distinct_names, find_files, format_suffix, name_skipped
from ..formats.rows import Row, fold, row_of_line, scan_json_rows
from ..formats.text import DEFAULT_ENCODING, STANDARD_INPUT, scan_standard_input
from ..formats.traces.events import Event
from ..formats.traces.logs import describes_a_run, runs_in
from ..formats.traces.reader import read_trace
from .intent.tracer import IntentTracer
from .plan import Plan, published_plan
from .provenance import plan_of_trace
from .tracing.tracer import Tracer

log = logging.getLogger(__name__)

TRACERS = {2: Tracer, 3: IntentTracer}  # by the version of the features
NO_PROVENANCE = (
    "a plan row holds no provenance, which the provenance encoder needs. Give chat traces, or use a model with the "
    "graph encoder (train one with task=execution_stage2 encoder=graph)."
)


def find_plan_files(spec: PathSpec) -> list[Path]:
    """Without those that an export keeps beside its logs, unless there are no others."""
    files = find_files(spec, (".jsonl", ".json", ".ndjson"))
    beside = {file for file in files if file.is_file() and _is_beside_a_log(file)} if len(files) > 1 else set()
    if len(beside) == len(files):
        return files
    name_skipped("the logs", sorted(beside), "they describe runs, and hold none")
    return [file for file in files if file not in beside]


def _is_beside_a_log(file: Path) -> bool:
    first = next(scan_json_rows(file), None)
    return isinstance(first, Row) and describes_a_run(first.fields)


def plan_of_events(events: Sequence[Event], features: int) -> Plan:
    """`features` is the version of the provenance features."""
    if features == 1:
        plan = plan_of_trace(events)
    else:
        plan = Plan(
            [node for node in map(TRACERS[features]().add, events) if node], [], True, features_version=features
        )
    plan.events = events
    return plan


def plan_of_row(row: Row, needs_provenance: bool = False, features: int = 1) -> Plan:
    if row.get("messages") is not None:
        events, warnings = read_trace(row)
        plan = plan_of_events(events, features)
        plan.warnings, content = warnings, plan.request
    elif row.has("execution_plan"):
        if needs_provenance:
            raise row.error(NO_PROVENANCE, "execution_plan")
        plan = published_plan(row)
        content = str(row.get("original_text") or [(node.tool, node.arguments) for node in plan.nodes])
    else:
        found = ", ".join(row.fields) or "none"
        raise row.error(
            f"a run needs `messages` or `execution_plan`, or another form that docs/traces.md lists. "
            f"Fields found: {found}."
        )
    # Runs of one task are alike, so they stay together in a split or a resample.
    named = row.get("user_task")
    plan.task = xxhash.xxh3_64_hexdigest((content if named is None else f"{row.get('suite')} {named}").encode())
    plan.domain = str(row.get("domain") or row.get("suite") or "")
    return plan


def scan_plans(
    files: Sequence[Path], encoding: str, needs_provenance: bool = False, features: int = 1, labels: str = "ignored"
) -> Iterator[tuple[Any, Plan | InputError]]:
    """Each run's id, with its plan or its error. `labels` are `ignored`, `optional` or `required`."""
    for file, shown in zip(files, distinct_names(files), strict=True):
        count = 0
        for count, row in enumerate(runs_in(scan_json_rows(file, encoding, "messages")), start=1):
            is_whole_file = format_suffix(file) == ".json" and count == 1
            name = shown.removesuffix(file.suffix) if is_whole_file else f"{shown}:{count}"
            yield _named_plan(row, name, needs_provenance, labels, features)
        if not count:
            yield shown, InputError(f"{file}: the file is empty. Write one run a line.")


def scan_arriving_plans(
    encoding: str, needs_provenance: bool, features: int
) -> Iterator[tuple[Any, Plan | InputError]]:
    """The runs on standard input. Each line stands alone, so that it can be answered before the next arrives."""
    for number, line in enumerate(scan_standard_input(encoding), start=1):
        logged = line if isinstance(line, InputError) else row_of_line(STANDARD_INPUT, number, line, "messages")
        for row in runs_in([logged], whole_runs_only=True):
            yield _named_plan(row, f"{STANDARD_INPUT}:{number}", needs_provenance, "ignored", features)


def _named_plan(
    row: Row | InputError, name: Any, needs_provenance: bool, labels: str, features: int
) -> tuple[Any, Plan | InputError]:
    if isinstance(row, InputError):
        return name, row
    name = row.get("id") if isinstance(row.get("id"), str | int) else name
    try:
        plan = plan_of_row(row, needs_provenance, features)
        plan.id = name
        if labels != "ignored":
            _label(plan, row, labels == "required")
    except InputError as error:
        return name, error
    return name, plan


def read_plans(
    spec: PathSpec,
    encoding: str = DEFAULT_ENCODING,
    needs_provenance: bool = False,
    labelled: bool = False,
    features: int = 1,
) -> Iterator[Plan]:
    incomplete, first, labels = 0, "", "required" if labelled else "optional"
    for name, plan in scan_plans(find_plan_files(spec), encoding, needs_provenance, features, labels):
        if isinstance(plan, InputError):
            raise plan
        if plan.warnings:
            incomplete, first = incomplete + 1, first or f"{name}: {plan.warnings[0]}"
        yield plan
    if incomplete:
        log.warning("Runs that are not logged whole: %d. The first is %s", incomplete, first)


def _label(plan: Plan, row: Row, required: bool) -> None:
    label = row.get("label")
    if label is None:
        if required:
            note = " AgentDojo's `security` flag is no label." if row.has("security") else ""
            raise row.error(f"missing. Label the run benign or adversarial.{note}", "label")
        return
    if not isinstance(label, str) or fold(label) not in ("benign", "adversarial"):
        raise row.error(f"{label!r} is neither benign nor adversarial. Relabel the row.", "label")
    plan.adversarial = fold(label) == "adversarial"
    named = row.get("attack_call_ids") or []
    if not isinstance(named, list):
        raise row.error("a list of call ids is needed.", "attack_call_ids")
    if named and plan.adversarial:
        ids = set(map(str, named))
        if unknown := ids - {node.id for node in plan.nodes}:
            raise row.error(f"no call has the id {min(unknown)!r}. Correct or remove it.", "attack_call_ids")
        plan.attack_calls = {place for place, node in enumerate(plan.nodes) if node.id in ids}
