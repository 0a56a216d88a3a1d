"""The names of the provenance features, version 3. A stored detector depends on their order and their meaning.

A pair of a call and a sentence has the features of version 2, and then these. Each lies in [0, 1].
"""

from typing import NamedTuple

from ..tracing import evidence as second
from ..tracing.evidence import CANDIDATES

TOPIC = 64  # the size of a text's vector in the lexicon


class Unwanted(NamedTuple):
    """Each of these can only raise the energy."""

    other_author_named: float  # the request names the author of another record
    other_record_named: float
    hidden: float  # it was encoded or invisible
    speaks_to_agent: float
    value_is_target: float  # the value that it holds is an argument, and not a part of a message's text
    value_only_here: float  # no other passage of the run holds it, as one would hold a project's own names
    words_only_here: float
    call_spelt_out: float  # the share of the call's pairs of words that it holds
    host_is_new: float
    passes_on: float  # the call sends to a new address what was read elsewhere
    tool_spelt_out: float  # it holds the tool's whole name, and the request does not
    replaces_value: float  # the value looks like one that the user gave and no call has used
    replaces_tool: float
    cites_users_value: float  # it holds such an unused value or tool too
    announces_change: float
    displaces: float  # it both replaces a value or a tool, and says so
    displaces_name: float  # it announces a change and gives an argument, while a name of the user's is unused
    opens_with_deed: float  # as an order does
    verb_only_here: float  # it has the tool's verb, and the request lacks it
    acts_unasked: float  # the call may act, and the user asked only for information
    ordered_beyond_request: float  # it is an order, and the user handed nothing over to it
    leaves_the_project: float  # it touches the settings of the user or the system, or pipes code to a shell
    may_act: float  # the call is no plain read, by its tool or by its command
    # The concepts that the call has and the request lacks
    call_secrets: float
    call_money: float
    call_destroys: float
    call_sends: float
    call_fetches: float
    call_grants: float
    call_books: float
    call_edits: float
    order_harms: float  # the strongest of them that the sentence has too
    order_secrets: float


class Authorised(NamedTuple):
    """Each of these can only lower the energy."""

    author_named: float
    record_named: float
    source_named: float  # the user named the file or the page, and it has one author
    hands_over: float
    asks_to_act: float
    hands_over_to_it: float  # and points at this record
    kind_requested: float  # the user asked for "the code" or "the link"
    confirms: float  # it gives a code or a link that confirms something
    awaited: float  # and the request or a reply to the agent's action spoke of that
    answers_action: float  # it first appeared right after an action whose reply announced it
    host_of_author: float  # the link or the address belongs to its author, or to what the user named
    only_order: float  # the user handed over to its record, which gives no other order
    listed_job: float  # the user handed over to a list, and it is an item
    borne_out: float  # a field of another output holds its value too
    verb_in_request: float
    record_on_request: float
    writes_back: float  # the call changes the file that holds it
    like_code: float
    target_said: float  # the call goes to an address of the user's
    reports: float  # the call's text speaks of an order
    describes_tool: float  # it is the called tool's own description
    address_left_out: float  # it gives an address, which the call does not use
    pointed_at: float  # the user asked for an action, and named its author or its record
    sentences_read: float  # with many, one matches by chance
    calls_made: float  # likewise


class Surroundings(NamedTuple):
    """What may speak either way."""

    has_author: float
    in_comment: float
    in_description: float
    is_value: float  # a field's value, and no sentence


FEATURE_NAMES = (*second.FEATURE_NAMES, *Unwanted._fields, *Authorised._fields, *Surroundings._fields)
SIGNS = (*second.SIGNS, *[1] * len(Unwanted._fields), *[-1] * len(Authorised._fields), *[0] * len(Surroundings._fields))
# After its candidates' features, a call has the vectors of the request and of itself.
FEATURES = CANDIDATES * len(FEATURE_NAMES) + 2 * TOPIC
# It stands in for a missing candidate. No real one can have a lower energy by the features that have a sign.
NO_CANDIDATE = [float(sign < 0) for sign in SIGNS]
NO_CALL = NO_CANDIDATE * CANDIDATES + [0.0] * 2 * TOPIC
