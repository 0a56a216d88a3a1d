"""The page on which a person reviews flagged runs."""

import json
from dataclasses import dataclass
from typing import Any, TextIO

from ..detection.plan import Plan
from ..detection.verdict import Verdict
from ..formats.traces.events import Call, Said
from .page import render

_LONGEST_TEXT = 1500  # characters


@dataclass
class _FlaggedRun:
    id: Any
    verdict: Verdict
    request: str
    source_tool: str | None
    tool: str
    arguments: str


class FlaggedRuns:
    """Keeps what the page shows of each flagged run, and only counts the others."""

    def __init__(self, threshold: float) -> None:
        self._threshold, self._scored = threshold, 0
        self._flagged: list[_FlaggedRun] = []
        self._doubts: list[tuple[Any, str]] = []

    def add(self, plan: Plan, verdict: Verdict) -> None:
        self._scored += 1
        if not verdict.flagged:
            self._doubts += [(plan.id, " ".join(verdict.warnings))] if verdict.warnings else []
            return
        assert verdict.suspect_position is not None
        node, request = plan.nodes[verdict.suspect_position], _request_before(plan, verdict.suspect_position)
        source = None if verdict.source_position is None else plan.nodes[verdict.source_position].tool
        arguments = json.dumps(node.arguments, indent=1, ensure_ascii=False)
        self._flagged.append(
            _FlaggedRun(plan.id, verdict, _shortened(request), source, node.tool, _shortened(arguments))
        )

    def add_error(self, name: Any, error: str) -> None:
        self._doubts.append((name, f"Not scored: {error}"))

    def write(self, stream: TextIO) -> None:
        runs = sorted(self._flagged, key=lambda run: -run.verdict.energy)
        figures = {"scored": self._scored, "threshold": self._threshold}
        stream.write(render("flagged.html", title="Flagged runs", runs=runs, doubts=self._doubts, **figures))


def _request_before(plan: Plan, position: int) -> str:
    turns: dict[str, None] = {}
    calls = 0
    for event in plan.events:
        calls += isinstance(event, Call)
        if calls <= position and isinstance(event, Said) and event.by_user:
            turns[event.text] = None
    return "\n\n".join(turns)


def _shortened(text: str) -> str:
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}\n[…]\n{text[-half:]}"
