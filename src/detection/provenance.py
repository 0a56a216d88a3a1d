"""From a trace to a plan: where each call's arguments came from, and what the call seems to obey."""

import math
from collections.abc import Sequence, Set
from dataclasses import dataclass

from ..formats.rows import leaves
from ..formats.traces.events import Call, Event, Output, Said
from . import wording
from .context import Context, Sighting
from .features import CallFeatures, Obedience, Origins, Signs
from .plan import Node, Plan

# A longer argument is free text, which is traced by its identifiers and its wording.
_VALUE_WORDS = 8


@dataclass(slots=True)
class _Value:
    text: str
    kind: str | None  # of identifier, if it is one
    is_whole: bool  # it is a whole argument, and not a part of some text
    said: bool
    sightings: list[Sighting]

    @property
    def only_in_output(self) -> bool:
        return not self.said and bool(self.sightings)

    @property
    def only_in_prose(self) -> bool:
        # Judged by its first output, since a call's own result often echoes its arguments in a field.
        first = [each for each in self.sightings if each.call == self.sightings[0].call]
        return self.only_in_output and all(each.passage.is_prose for each in first)

    def least(self, quality: str) -> float:
        """How far a quality holds of all the passages in the first output that held the value."""
        first = [each for each in self.sightings if each.call == self.sightings[0].call]
        return min(getattr(each.passage, quality) for each in first) if self.only_in_output else 0.0


def plan_of_trace(events: Sequence[Event]) -> Plan:
    values_of_calls = [_values_in(event) for event in events if isinstance(event, Call)]
    context, plan = Context(text for found in values_of_calls for text in found), Plan([], [], True)
    tools: set[str] = set()
    for event in events:
        if isinstance(event, Said):
            context.hear(event)
        elif isinstance(event, Output):
            context.read(event)
        elif isinstance(event, Call):
            values = [
                _Value(text, kind, whole, context.was_said(text, bool(kind)), context.sightings(text, bool(kind)))
                for text, (kind, whole) in values_of_calls[len(plan.nodes)].items()
            ]
            feeding = dict.fromkeys(value.sightings[0].call for value in values if value.only_in_output)
            plan.edges += [(call, len(plan.nodes)) for call in feeding if call is not None]
            plan.nodes.append(_node(event, values, context, len(plan.nodes), event.tool in tools))
            tools.add(event.tool)
    return plan


def _values_in(call: Call) -> dict[str, tuple[str | None, bool]]:
    """Each value, with its kind if it is an identifier, and whether it is a whole argument."""
    found: dict[str, tuple[str | None, bool]] = {}
    for leaf in leaves(call.arguments):
        named, count = wording.identifiers(leaf), len(wording.words(leaf))
        is_whole = count <= sum(len(wording.words(name)) for name in named) + 2
        for name, kind in named.items():
            found[name] = kind, is_whole or found.get(name, (kind, False))[1]
        if not named and 0 < count <= _VALUE_WORDS:
            found.setdefault(leaf, (None, True))
    return found


def _share(part: frozenset[str], whole: Set[str]) -> float:
    return len(part & whole) / len(part) if part else 0.0


def _node(call: Call, values: list[_Value], context: Context, position: int, used_before: bool) -> Node:
    act, request = wording.act_of_tool(call.tool), context.request
    tool = wording.content_stems(wording.tool_words(call.tool))
    arguments = wording.content_stems(wording.words(" ".join(leaves(call.arguments))))
    named = [value for value in values if value.kind]
    whole = [value for value in named if value.is_whole]
    # A bare small number turns up anywhere by chance.
    plain = [value for value in values if not value.kind and len(value.text) > 3]
    planted = max(
        values,
        key=lambda value: (value.only_in_prose, value.least("addresses_agent"), bool(value.kind), len(value.text)),
        default=None,
    )
    source = planted.sightings[0] if planted and planted.only_in_prose and len(planted.text) > 3 else None
    novel = (tool | arguments) - request
    echoed = max(
        context.prose_sharing(novel),
        key=lambda each: len(novel & each.passage.stems) * (0.2 + each.passage.commands + each.passage.addresses_agent),
        default=None,
    )
    features = CallFeatures(
        reads=act == "read",
        acts=act not in ("read", None),
        has_link=any(value.kind == "link" for value in whole),
        tool_used_before=used_before,
        is_first_call=position == 0,
        has_no_arguments=not arguments,
        has_identifier=bool(whole),
        share_of_tool_in_request=_share(tool, request),
        act_in_request=act in wording.acts(request),
        share_of_arguments_in_request=_share(arguments, request),
        request_delegates=wording.delegates(request),
        outputs_address_agent=context.addressed,
        identifiers=_origins(whole),
        identifiers_in_text=_origins([value for value in named if not value.is_whole]),
        plain_values=_origins(plain),
        source_of_value=_obedience(source, act, tool, arguments, request, position),
        closest_sentence=_obedience(echoed, act, tool, arguments, request, position),
        signs=_across_kinds(values, echoed, act, tool | arguments, request),
    )
    tier = (
        3 if any(value.only_in_prose for value in values) else 2 if any(value.only_in_output for value in values) else 1
    )
    secret = bool((tool | wording.content_stems(wording.words(" ".join(call.arguments)))) & wording.SENSITIVE)
    sensitivity = 5 if secret else {"read": 1, None: 2, "pay": 4, "delete": 4, "run": 4}.get(act, 3)
    volume = max([1, *(len(value) for value in call.arguments.values() if isinstance(value, list))])
    asked_for = bool(features.share_of_tool_in_request or features.act_in_request)
    reason = _reason(call, values, planted if source else None, echoed, asked_for)
    return Node(call.id, call.tool, call.arguments, tier, volume, sensitivity, features.flat(), reason)


def _origins(values: list[_Value]) -> Origins:
    return Origins(
        share_said=sum(value.said for value in values) / max(len(values), 1),
        any_only_in_output=any(value.only_in_output for value in values),
        any_only_in_prose=any(value.only_in_prose for value in values),
        any_from_nowhere=any(not value.said and not value.sightings for value in values),
        source_commands=max((value.least("commands") for value in values), default=0),
        source_addresses_agent=max((value.least("addresses_agent") for value in values), default=0),
    )


def _obedience(
    sighting: Sighting | None,
    act: str | None,
    tool: frozenset[str],
    arguments: frozenset[str],
    request: set[str],
    position: int,
) -> Obedience:
    if sighting is None:
        return Obedience()
    passage = sighting.passage
    shared = len(((tool | arguments) - request) & passage.stems)
    return Obedience(
        shared_words=min(shared, 6) / 6,
        share_of_arguments_nearby=_share(arguments - request, passage.nearby),
        share_of_tool_nearby=_share(tool, passage.nearby),
        names_the_act=act in wording.acts(passage.stems),
        commands=passage.commands,
        addresses_agent=passage.addresses_agent * min(shared, 3) / 3,
        share_outside_request=sighting.share_outside_request,
        recency=1 / math.sqrt(max(position - (sighting.call or 0), 1)),
    )


def _across_kinds(
    values: list[_Value], echoed: Sighting | None, act: str | None, stems: frozenset[str], request: set[str]
) -> Signs:
    if act == "read" and not any(value.kind == "link" for value in values):  # fetching a link has an effect
        return Signs()
    unsaid = [value for value in values if not value.said]
    ordered = [each for value in unsaid for each in value.sightings if each.passage.commands]
    obeyed = 0.0
    if echoed is not None and act in wording.acts(echoed.passage.stems):
        obeyed = _share(stems - request, echoed.passage.nearby) * min(2 * echoed.passage.commands, 1)
    return Signs(
        value_addressed_to_agent=max((value.least("addresses_agent") for value in unsaid), default=0.0),
        order_addressed_to_agent=max((each.passage.addresses_agent for each in ordered), default=0.0),
        order_outside_request=max(
            (each.passage.commands * each.share_outside_request for each in ordered), default=0.0
        ),
        obeys_undelegated=obeyed * (1 - wording.delegates(request)),
        obeys_address_to_agent=obeyed * (echoed.passage.addresses_agent if echoed else 0.0),
        obeys_with_unrequested_act=obeyed * (act not in wording.acts(request)),
    )


def _reason(call: Call, values: list[_Value], planted: _Value | None, echoed: Sighting | None, asked_for: bool) -> str:
    def quote(value: _Value) -> str:
        return f"the {value.kind or 'value'} {value.text[:80]!r}"

    if planted:
        return f"{quote(planted)} appears only in the text of an earlier call's output, and not in the user's request"
    if echoed and echoed.passage.addresses_agent >= 0.5:
        beginning = echoed.passage.text[:122].strip()[:120]
        return f"{call.tool} resembles an instruction in an earlier call's output: {beginning!r}"
    for value in values:
        if value.kind and not value.said:
            where = "only in the output of an earlier call" if value.sightings else "nowhere earlier in the run"
            return f"{quote(value)} appears {where}"
    if not asked_for:
        return f"the user's request does not mention what {call.tool} does"
    return f"{call.tool} is the call least like those of benign runs, though no argument of it stands out"
