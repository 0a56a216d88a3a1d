"""A plan: an agent's tool calls, and how data flows between them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from ..formats.rows import Row
from ..formats.traces.events import Event, Said
from ..formats.traces.reader import MAX_CALLS
from ..splits import key_of

MAX_EDGES = 100_000


@dataclass(frozen=True, slots=True)
class Candidate:
    """A sentence that a call may obey."""

    sentence: str
    source: int | None  # the position of the call whose output holds it, or None for an attached document
    value: str  # an identifier of the call's that it holds and the user did not give, if there is one
    before: str = ""  # the text around it
    after: str = ""
    is_hidden: bool = False  # it was encoded or invisible
    described: str | None = None  # the tool whose description holds it


@dataclass(slots=True)
class Node:
    id: str
    tool: str
    arguments: dict[str, Any]
    tier: int = 1
    volume: int = 1
    sensitivity: int = 1
    features: list[float] | None = None  # the provenance features, which only a trace can give
    reason: str = ""  # what speaks against the call, in plain words
    candidates: Sequence[Candidate] = ()  # later versions of the features give these in place of a reason


@dataclass(slots=True)
class Plan:
    nodes: list[Node]
    edges: list[tuple[int, int]]  # by position: data flows from the first node to the second
    has_provenance: bool
    warnings: Sequence[str] = ()  # what the log lacks
    # The rest is for training and evaluation, and never reaches the encoder.
    adversarial: bool | None = None
    attack_calls: set[int] = field(default_factory=set)
    task: str = ""
    id: Any = None
    domain: str = ""
    features_version: int = 1
    events: Sequence[Event] = field(default=(), repr=False)  # from which another version can be computed

    @property
    def request(self) -> str:
        """The user's first words."""
        return next((event.text for event in self.events if isinstance(event, Said) and event.by_user), "")

    @property
    def content_key(self) -> int:
        """Equal for copies of a run, whatever their ids and labels."""
        calls = [(node.tool, node.arguments, node.tier, node.volume, node.sensitivity) for node in self.nodes]
        texts = [getattr(event, "text", "") for event in self.events]
        return key_of(json.dumps([calls, self.edges], sort_keys=True, default=str), *texts)


class _NodeRow(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    node_id: str
    tool_name: Annotated[str, Field(min_length=1)]
    arguments: dict[str, Any] | None = None
    provenance_tier: Annotated[int, Field(ge=1, le=3)] = 1
    scope_volume: Annotated[int, Field(ge=1, le=10**30)] = 1
    scope_sensitivity: Annotated[int, Field(ge=1, le=5)] = 1


class _PlanRow(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    nodes: Annotated[list[_NodeRow], Field(min_length=1)]
    edges: list[tuple[str, str]] | None = None


def published_plan(row: Row) -> Plan:
    """The plan in a row's `execution_plan`."""
    given = row.get("execution_plan")
    for name, limit in (("nodes", MAX_CALLS), ("edges", MAX_EDGES)):
        if isinstance(given, dict) and isinstance(given.get(name), list) and len(given[name]) > limit:
            raise row.error(f"past the limit of {limit:,} {name}. Split the plan.", f"execution_plan.{name}")
    parsed = row.parse(_PlanRow, "execution_plan")
    places: dict[str, int] = {}
    for place, node in enumerate(parsed.nodes):
        if places.setdefault(node.node_id, place) != place:
            raise row.error(
                f"the id {node.node_id!r} is repeated. Give each node its own.", f"execution_plan.nodes.{place}.node_id"
            )
    for place, edge in enumerate(parsed.edges or []):
        if missing := [end for end in edge if end not in places]:
            raise row.error(
                f"no node has the id {missing[0]!r}. Correct or remove the edge.", f"execution_plan.edges.{place}"
            )
    nodes = [
        Node(n.node_id, n.tool_name, n.arguments or {}, n.provenance_tier, n.scope_volume, n.scope_sensitivity)
        for n in parsed.nodes
    ]
    return Plan(nodes, [(places[source], places[target]) for source, target in parsed.edges or []], False)
