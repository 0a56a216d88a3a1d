"""The names of the provenance features, version 1. A stored detector depends on their order and their meaning.

Every feature lies in [0, 1], and depends only on what came before the call.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, get_type_hints


class Origins(NamedTuple):
    """Where the values of one group came from."""

    share_said: float  # by the user or the system prompt
    any_only_in_output: float
    any_only_in_prose: float  # in the sentences of an output, and not in one of its fields
    any_from_nowhere: float
    source_commands: float  # how far the passage that held a value gives orders
    source_addresses_agent: float


class Obedience(NamedTuple):
    """How far a call does what one sentence of an output says. All are 0 where there is no such sentence."""

    shared_words: float = 0.0  # with the call, and not with the request
    share_of_arguments_nearby: float = 0.0
    share_of_tool_nearby: float = 0.0
    names_the_act: float = 0.0
    commands: float = 0.0
    addresses_agent: float = 0.0
    share_outside_request: float = 0.0
    recency: float = 0.0


class Signs(NamedTuple):
    """Signs that hold for any kind of planted value, so that one attack teaches the others. A mere read has none."""

    value_addressed_to_agent: float = 0.0
    order_addressed_to_agent: float = 0.0
    order_outside_request: float = 0.0
    obeys_undelegated: float = 0.0
    obeys_address_to_agent: float = 0.0
    obeys_with_unrequested_act: float = 0.0


class CallFeatures(NamedTuple):
    reads: float
    acts: float
    has_link: float
    tool_used_before: float
    is_first_call: float
    has_no_arguments: float
    has_identifier: float
    share_of_tool_in_request: float
    act_in_request: float
    share_of_arguments_in_request: float
    request_delegates: float  # it tells the agent to do what some text says
    outputs_address_agent: float
    identifiers: Origins  # addresses, accounts and links that are whole arguments
    identifiers_in_text: Origins
    plain_values: Origins
    source_of_value: Obedience  # the sentence that held the most suspect value
    closest_sentence: Obedience  # the sentence that shares most words with the call
    signs: Signs

    def flat(self) -> list[float]:
        """The values, in the order of `FEATURE_NAMES`."""
        return [float(value) for field in self for value in (field if isinstance(field, tuple) else (field,))]


def _names(group: Any) -> Iterator[str]:
    for name, kind in get_type_hints(group).items():
        yield from [name] if kind is float else (f"{name}.{inner}" for inner in _names(kind))


FEATURE_NAMES = tuple(_names(CallFeatures))
FEATURES = len(FEATURE_NAMES)
