"""Langfuse's exports: a trace with its observations, a page of its API, or an observation a row."""

from ..forms.shapes import Fields, as_list, in_snake_case
from .spans import Span


def spans_in(row: Fields) -> list[Span] | None:
    named = in_snake_case(row)
    if named.get("trace_id") and "start_time" in named and isinstance(named.get("type"), str):
        return [span_of(named, "")]
    trace = in_snake_case(named.get("trace")) or named
    observations = named.get("observations") or trace.get("observations") or ("meta" in named and named.get("data"))
    if not isinstance(observations, list) or not all("start_time" in in_snake_case(each) for each in observations):
        return None
    return [span_of(in_snake_case(each), str(trace.get("id") or "")) for each in as_list(observations)]


def span_of(observation: Fields, trace: str) -> Span:
    kind = str(observation.get("type")).upper()
    return Span(
        str(observation.get("trace_id") or trace),
        observation.get("start_time"),
        "model" if kind == "GENERATION" else "tool" if kind == "TOOL" else "other",
        observation.get("input"),
        observation.get("output"),
        str(observation.get("name") or ""),
    )
