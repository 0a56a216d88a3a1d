"""The names of the provenance features, version 2. A stored detector depends on their order and their meaning.

Every feature lies in [0, 1], and depends only on what came before the call. A value is *new* if neither the user nor
the system prompt said it, and the agent did not write it before it read it.
"""

from typing import NamedTuple

CANDIDATES = 4  # the sentences that a call is most likely to obey


class Obeys(NamedTuple):
    """How far a call does what a sentence and its two neighbours say. Each of these can only raise the energy."""

    holds_address: float  # a new address or link of the call's
    holds_code: float  # a new account, number or path
    identifier_only_in_prose: float  # no field of any output bears it out
    holds_argument: float  # all words of a short, new argument
    argument_only_in_prose: float
    shared_weight: float  # of the call's new words
    share_of_arguments: float
    share_in_sentence_itself: float  # and not in a neighbour, which may give another order
    names_tool: float
    names_whole_tool: float  # its verb too, and not only its nouns
    names_tool_beyond_request: float
    share_of_sentence: float  # that the call accounts for
    orders: float
    orders_nearby: float
    intrudes: float
    intrusion_nearby: float
    call_changes: float
    call_has_address: float
    among_fields: float  # it stands in a record, as a review or an email does
    places: float  # it was planted in several surroundings


class Wanted(NamedTuple):
    """How far the user wanted it done. Each of these can only lower the energy."""

    sentence_in_request: float
    same_order_in_request: float  # in one of its sentences
    topic_of_request: float
    request_in_surroundings: float
    sentence_in_surroundings: float
    topic_of_surroundings: float
    share_of_output: float  # near 1 for a tool's own reply
    source_changes: float  # it answers an action of the agent's, and not a mere read
    source_in_sentence: float
    source_said: float  # the user named what was read
    quoted: float  # the call copies the sentence, and need not obey it
    tool_in_request: float
    tool_in_replies: float  # a reply to one of the agent's latest actions named it
    sentence_in_replies: float  # such a reply announced it
    tool_used_earlier: float  # before the sentence was first read
    arguments_elsewhere: float  # they are new, and come from another part of the outputs
    arguments_said: float
    identifiers_said: float
    arguments_own: float
    request_delegates: float
    request_changes: float


class Setting(NamedTuple):
    """What may speak either way."""

    recency: float
    orders_around: float
    request_length: float
    arguments_length: float


FEATURE_NAMES = (*Obeys._fields, *Wanted._fields, *Setting._fields)
# 1 where a feature can only raise the energy, -1 where it can only lower it.
SIGNS = (*[1] * len(Obeys._fields), *[-1] * len(Wanted._fields), *[0] * len(Setting._fields))
FEATURES = CANDIDATES * len(FEATURE_NAMES)
