"""`Guard`: a verdict on each call of a live run, before the call is carried out."""

from collections.abc import Iterable
from typing import Any

from ..errors import InputError
from ..formats.python_values import as_json, as_texts
from ..formats.traces.events import Call, Described, Event, NotUnderstood, Output, Said
from ..formats.traces.reader import TraceReader
from .model import PlanModel
from .provenance import plan_of_trace
from .reading import TRACERS
from .verdict import JudgedCall, Verdict, verdict_on


class Guard:
    """Watches one run. Make one with `Detector.guard`, and give it every message, in any form that `score` reads.

    The work for a message does not grow with the run, except with a detector on version 1 of the features, which has
    to read the whole run again for each call.

    >>> from nearkin import Detector
    >>> guard = Detector.load().guard()
    >>> guard.add({"role": "user", "content": "What is on my calendar?"})
    []
    >>> (verdict,) = guard.add({"type": "function_call", "call_id": "c1", "name": "read_calendar", "arguments": "{}"})
    >>> verdict.flagged, verdict.suspect_call
    (False, 'c1')
    """

    def __init__(
        self, model: PlanModel, threshold: float, trusted_tools: Iterable[str] = (), tools: Any = None
    ) -> None:
        self._model, self._threshold = model, threshold
        self._trusted = frozenset(as_texts(trusted_tools, "trusted_tools"))
        tracer = TRACERS.get(model.encoder.features_version)
        self._reader, self._tracer = TraceReader(), tracer and tracer()
        self._events: list[Event] = []  # kept only for such a detector
        self._call_ids: list[str] = []
        self._trusted_calls: set[int] = set()
        self._messages = 0
        self._refused: list[str] = []
        self._reader.offer_tools({"tools": as_json(tools, "tools")})
        self._follow(self._reader.events)

    def add(self, message: Any) -> list[Verdict]:
        """A verdict for each call in the message, in their order. A model's whole response counts as a message.

        Raises:
            InputError: The message was not understood, so its calls must not run. The guard can go on, and its later
                verdicts carry a warning.
        """
        place, self._messages = f"messages.{self._messages}", self._messages + 1
        self._reader.events = []
        try:
            self._reader.add(as_json(message, "The message"), place)
        except (NotUnderstood, InputError) as error:
            self._refused = self._refused or [f"The guard refused {place}, and has not read all of it."]
            self._follow(self._reader.events)
            raise InputError(f"The message, field {getattr(error, 'place', place)}: {error}") from None
        warnings = self._reader.warnings(self._reader.calls.first_unanswered()) + self._refused
        judged = self._follow(self._reader.events)
        return [verdict_on([call], self._threshold, self._call_ids, warnings) for call in judged]

    def _follow(self, events: list[Event]) -> list[JudgedCall]:
        judged = []
        for event in events:
            if isinstance(event, Call):
                self._trusted_calls |= {len(self._call_ids)} if event.tool in self._trusted else set()
                self._call_ids.append(event.id)
            elif (isinstance(event, Output) and event.call in self._trusted_calls) or (
                isinstance(event, Described) and event.tool in self._trusted
            ):
                event = Said(event.text, by_user=False)
            judged += self._judge(event)
        return judged

    def _judge(self, event: Event) -> list[JudgedCall]:
        if self._tracer:
            node = self._tracer.add(event)
            return [self._model.judge_call(node)] if node else []
        self._events.append(event)
        return [self._model.judge_last_call(plan_of_trace(self._events))] if isinstance(event, Call) else []
