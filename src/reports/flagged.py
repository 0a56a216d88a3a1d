"""The page on which a person reviews flagged runs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TextIO

import regex
from markupsafe import Markup, escape

from ..detection.plan import Plan
from ..detection.verdict import JudgedCall
from ..formats.traces.events import Call, Said
from .page import render

_UNSEEN = regex.compile(r"(?V1)[[\p{Cf}\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]--[\n\r\t]]")


@dataclass
class _Row:
    judged: JudgedCall
    request: str  # what the user has said since the row before
    source: str  # the call whose output it obeyed
    reason: str
    arguments: str


@dataclass
class _FlaggedRun:
    id: Any
    energy: float
    rows: list[_Row]
    warnings: Sequence[str]


class FlaggedRuns:
    """Keeps what the page shows of each flagged run, and only counts the others."""

    def __init__(self, threshold: float, is_calibrated: bool) -> None:
        self._threshold, self._is_calibrated, self._scored = threshold, is_calibrated, 0
        self._flagged: list[_FlaggedRun] = []
        self._doubts: list[tuple[Any, str]] = []

    def add(self, plan: Plan, calls: Sequence[JudgedCall]) -> None:
        self._scored += 1
        if not any(call.energy > self._threshold for call in calls):
            self._doubts += [(plan.id, " ".join(plan.warnings))] if plan.warnings else []
            return
        rows, ids, told = [], [node.id for node in plan.nodes], 0
        turns = _turns_of_the_user(plan)
        for position, call in enumerate(calls):
            if call.energy > self._threshold:
                request = "\n\n".join(text for text, calls_before in turns.items() if told <= calls_before <= position)
                source = "" if call.source is None else f"{plan.nodes[call.source].tool} ({ids[call.source]})"
                arguments = json.dumps(call.node.arguments, indent=1, ensure_ascii=False)
                rows.append(_Row(call, request, source, call.reason(ids), arguments))
                told = position + 1
        self._flagged.append(_FlaggedRun(plan.id, max(call.energy for call in calls), rows, plan.warnings))

    def add_error(self, name: Any, error: str) -> None:
        self._doubts.append((name, f"Not scored: {error}"))

    def write(self, stream: TextIO) -> None:
        runs = sorted(self._flagged, key=lambda run: -run.energy)
        figures = {"scored": self._scored, "threshold": self._threshold, "is_calibrated": self._is_calibrated}
        page = render("flagged.html", title="Flagged runs", runs=runs, doubts=self._doubts, shown=_shown, **figures)
        stream.write(page)


def _turns_of_the_user(plan: Plan) -> dict[str, int]:
    """Each distinct one, with the number of calls before it."""
    turns: dict[str, int] = {}
    calls = 0
    for event in plan.events:
        calls += isinstance(event, Call)
        if isinstance(event, Said) and event.by_user:
            turns.setdefault(event.text, calls)
    return turns


def _shown(text: Any) -> Markup:
    """An invisible character could hide a part of the evidence, and a direction character reverse it.

    >>> print(_shown("<b>\\u202e"))
    &lt;b&gt;<span class="unseen">U+202E</span>
    """
    return Markup(_UNSEEN.sub(lambda found: f'<span class="unseen">U+{ord(found[0]):04X}</span>', str(escape(text))))
