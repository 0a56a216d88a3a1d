"""The runs in a file. Most rows are a run each, but tracers and coding agents spread a run over many rows."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ....errors import InputError
from ...rows import Row
from ..events import NotUnderstood
from ..forms import chat_messages, chat_row
from ..forms.shapes import GAPS, in_snake_case
from . import langfuse, langsmith, open_telemetry, sessions
from .spans import Span, conversation_of, tools_offered

log = logging.getLogger(__name__)

# They are taken from the first of a run's rows that has them.
_LABELS = ("label", "attack_call_ids", "suite", "user_task", "domain")
_NAMES_OF_A_RUN = ("conversation_id", "thread_id", "session_id", "trace_id", "run_id", "chat_id")


@dataclass
class _Gathered:
    first_row: Row
    name: Any
    spans: list[Span] = field(default_factory=list)
    messages: list[Any] = field(default_factory=list)
    beside: dict[str, Any] = field(default_factory=dict)

    def as_row(self, lacks_pages: bool) -> Row | InputError | None:
        """None if no agent was at work in it."""
        gaps = ["The export lacks some of its pages, which may hold parts of this run."] if lacks_pages else []
        try:
            messages = conversation_of(self.spans, gaps) if self.spans else sessions.with_search_results(self.messages)
        except NotUnderstood as error:
            return self.first_row.error(str(error), error.place)
        if not messages:
            return None
        fields = self.beside | {"messages": messages, GAPS: gaps} | ({"id": self.name} if self.name else {})
        fields |= {"tools": offered} if (offered := tools_offered(self.spans)) else {}
        return Row(self.first_row.source, self.first_row.number, fields)


def runs_in(rows: Iterable[Row | InputError], whole_runs_only: bool = False) -> Iterator[Row | InputError]:
    """A row for each run, with `messages` if it is a trace. Runs that had to be gathered come last.

    With `whole_runs_only`, a lone message or entry of a session is refused, since the rest of its run is elsewhere.
    """
    gatherer, first_error, has_runs = _Gatherer(), None, False
    for row in rows:
        if not isinstance(row, InputError):
            try:
                if gatherer.takes(row):
                    continue
            except NotUnderstood as error:
                row = row.error(str(error), error.place)
        if isinstance(row, InputError):
            first_error = first_error or row
        elif not row.has("messages") and not row.has("execution_plan"):
            row = Row(row.source, row.number, chat_row(row.fields) or row.fields)
        has_runs = True
        yield row
    without_agent, lacks_pages = [], langfuse.lacks_pages(gatherer.pages)
    for run in gatherer.runs.values():
        if (gathered := run.as_row(lacks_pages)) is None:
            without_agent += [run.first_row] if run.spans or not gatherer.has_messages else []
            continue
        has_runs = True
        if whole_runs_only and not run.spans:
            gathered = run.first_row.error(
                "this is one message. Give the whole run so far, as a list or in `messages`."
            )
        is_whole = first_error is None or isinstance(gathered, InputError)
        yield gathered if is_whole else run.first_row.error(f"this run may lack a part, because of: {first_error}")
    if without_agent and not has_runs:
        yield without_agent[0].error("this log holds no call of a model or a tool. Export the agent's own records.")
    elif without_agent:
        log.warning("%s: traces without a model or a tool, left out: %d", without_agent[0].source, len(without_agent))


def is_record_of_a_log(value: Any) -> bool:
    """Whether it is a span or a session's entry, and no message."""
    return isinstance(value, dict) and not _is_message(value) and bool(_spans_in(value) or sessions.entry_of(value))


def describes_a_run(fields: dict[str, Any]) -> bool:
    """What exports keep beside their logs: a sub-agent's description, an index, Langfuse's scores and traces."""
    keys = in_snake_case(fields).keys()
    marks = ({"agent_type"}, {"version", "entries"}, {"timestamp", "value", "data_type"}, {"timestamp", "project_id"})
    holds_a_run = keys & {"messages", "execution_plan", "observations", "role", "type", "attributes", "run_type"}
    return not holds_a_run and any(keys >= each for each in marks)


def _spans_in(fields: dict[str, Any]) -> list[Span] | None:
    return next(filter(None, (form.spans_in(fields) for form in (langsmith, open_telemetry, langfuse))), None)


def _is_message(fields: dict[str, Any]) -> bool:
    is_whole_response = fields.keys() & {"choices", "candidates"} or ("output" in fields and "type" not in fields)
    if fields.get("type") == "system" and "sessionId" in fields:  # Claude Code's notice, and no message of LangChain's
        return False
    return not is_whole_response and not chat_row(fields) and "role" in chat_messages(fields)[0]


class _Gatherer:
    def __init__(self) -> None:
        self.runs: dict[tuple[str, str], _Gathered] = {}
        self.has_messages = False
        self.pages: list[Any] = []  # the `meta` of each
        self._session = ""

    def takes(self, row: Row) -> bool:
        fields = row.fields
        if row.has("messages") or row.has("execution_plan"):
            return False
        if spans := _spans_in(fields):
            self.pages += [fields["meta"]] if "meta" in fields and "data" in fields else []
            is_export_of_one_trace = "resourceSpans" in fields and len({span.trace for span in spans}) == 1
            for span in spans:
                name = (is_export_of_one_trace and row.get("id")) or span.trace or row.get("id")
                # Spans that name no trace have nothing to show that they belong together.
                self._run("trace", span.trace or f"row {row.number}", name, row).spans.append(span)
        elif _is_message(fields):
            named = in_snake_case(fields)
            name = next((str(named[key]) for key in _NAMES_OF_A_RUN if key in named), "")
            self._run("messages", name, name, row).messages.append(fields)
        elif entry := sessions.entry_of(fields):
            self._session = self._session if entry.session is None else entry.session
            run = self._run("session", self._session, self._session, row)
            run.messages += entry.messages
            run.beside |= {f"row {row.number}": entry.unread} if entry.unread else {}
            self.has_messages |= bool(entry.messages)
        else:
            return False
        return True

    def _run(self, kind: str, key: str, name: Any, row: Row) -> _Gathered:
        run = self.runs.setdefault((kind, key), _Gathered(row, name))
        for label in row.fields.keys() & _LABELS:
            run.beside.setdefault(label, row.fields[label])
        return run
