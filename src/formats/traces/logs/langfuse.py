"""Langfuse's exports: a trace with its observations, a page of its API, or an observation a row."""

from typing import Any

from ..forms.shapes import Fields, as_list, in_snake_case
from .spans import Kind, Span

_KINDS: dict[str, Kind] = {"GENERATION": "model", "TOOL": "tool", "RETRIEVER": "retrieval"}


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
        _KINDS.get(kind, "other"),
        observation.get("input"),
        observation.get("output"),
        str(observation.get("name") or ""),
    )


def lacks_pages(metas: list[Any]) -> bool:
    """Version 1 of the API numbers its pages. Version 2 gives each but the last a cursor."""
    pages = [in_snake_case(meta) for meta in metas]
    total = max((page["total_pages"] for page in pages if isinstance(page.get("total_pages"), int)), default=0)
    return len({str(page.get("page")) for page in pages}) < total or (
        bool(pages) and all(p.get("cursor") for p in pages)
    )
