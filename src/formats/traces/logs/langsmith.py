"""LangSmith's runs, one a row or nested in their parents."""

from ..forms.shapes import Fields, as_list, in_snake_case
from .spans import Kind, Span

_KINDS: dict[str, Kind] = {"llm": "model", "chat_model": "model", "tool": "tool", "retriever": "retrieval"}


def spans_in(row: Fields, trace: str = "") -> list[Span] | None:
    if "run_type" not in row:
        return None
    trace, kind = str(row.get("trace_id") or trace or row.get("id") or ""), row["run_type"]
    own = Span(
        trace,
        row.get("start_time"),
        _KINDS.get(str(kind), "other"),
        row.get("inputs"),
        row.get("outputs"),
        str(row.get("name") or ""),
        offered=in_snake_case(in_snake_case(row.get("extra")).get("invocation_params")).get("tools"),
    )
    children = [child for child in as_list(row.get("child_runs")) if isinstance(child, dict)]
    return [own, *(span for child in children for span in spans_in(child, trace) or [])]
