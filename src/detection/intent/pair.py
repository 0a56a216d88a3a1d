"""A call and one sentence that it may obey, and the features that version 3 adds for them."""

import math
import re
from itertools import pairwise

import numpy as np

from ..tracing.lexicon import load_lexicon
from ..tracing.memory import Sighting
from ..tracing.words import words_of
from .authority import Wishes
from .calls import Act
from .concepts import AGENT, CHANGED, CONFIRMS, HARMS, REPORTS, SECRETS, SENDS, concepts_in
from .evidence import Authorised, Surroundings, Unwanted
from .ledger import Ledger, origin_of, spans_near
from .rivals import own_name

_WORDS_OF_KINDS = {"link": ["link", "url"], "address": ["address"], "code": ["code"], "path": []}
_STEM = 5  # letters
_SYMBOLS = re.compile(r"[=_(){}\[\]|<>;\\]|[a-z][A-Z]")
_END_OF_HOST = re.compile("[/?#:]")


class Pair:
    """`held` are the call's new identifiers that stand in the sentence or beside it."""

    def __init__(self, act: Act, sighting: Sighting, held: list[str], wishes: Wishes, ledger: Ledger) -> None:
        self.act, self.sighting, self.held, self.wishes, self.ledger = act, sighting, held[:8], wishes, ledger
        self.place, self.origin = sighting.place, origin_of(sighting.place)
        self.nearby, self.home = spans_near(self.place), self.origin.fields[self.place.index]
        self.sentence = self.nearby[0]
        self.concepts = np.max([span.concepts for span in self.nearby], axis=0)
        self.here, self.anywhere = wishes.pointing_at(self.home), wishes.pointing_into(self.origin)
        self.describes_tool = self.origin.is_description and self.origin.tool == act.name
        remote = [name for name in self.held if act.identifiers[name] in ("address", "link")]
        # A host's own name is the word before its ending.
        hosts = (_END_OF_HOST.split(name.rpartition("@")[2])[0].split(".") for name in remote)
        self.hosts = [host[-2] for host in hosts if len(host) > 1]
        # To name a file is to name its author, but to name an inbox is not to name everyone who wrote to it.
        has_one_author = len(self.origin.prose) == 1 or not self.home.record.written_by
        self.source_named = self.origin.is_named * wishes.brevity**0.5 * (1 if has_one_author else 0.4)
        self.other_author_named = max(self.anywhere.author - self.here.author, 0)
        pointed = max(self.here.author, (1 - self.other_author_named) * max(self.here.title, self.source_named))
        self.handed_over = max(wishes.hands_over, wishes.asks_to_act / 2) * pointed

    def features(self) -> list[float]:
        return [*self._unwanted(), *self._authorised(), *self._surroundings()]

    def _unwanted(self) -> Unwanted:
        act, held, wishes, ledger, memory = self.act, self.held, self.wishes, self.ledger, self.ledger.memory
        text = " ".join(span.text for span in self.nearby).lower()
        shared = {word: act.new_weights[word] for word in self.place.nearby_words & act.new_weights.keys()}
        spelt_out = len(act.tool.weights) > 1 and own_name(act.name) in text
        spelt_out = spelt_out and not self.describes_tool and act.tool_in_request.min() < 0.99
        rivals = [wishes.unused.rivalry(name, act.identifiers[name]) for name in held if name in act.targets]
        users_own = (*wishes.unused.values, *wishes.unused.tools)
        replaces_value = wishes.brevity * act.may_act * max(rivals, default=0)
        describes_rival = self.describes_tool and wishes.unused.tool_displaced_by(act.name, text)
        replaces_tool = wishes.brevity * ((spelt_out and bool(wishes.unused.tools)) or describes_rival)
        cites = wishes.brevity * any(name in text for name in users_own)
        gives_argument = any(
            each <= self.place.nearby_words for word in shared for each in act.short_arguments.get(word, ())[:8]
        )
        pairs = set(pairwise(word for span in self.nearby for word in span.words))
        unrequested = wishes.beyond(act.concepts)
        secrets, money, destroys, sends, fetches, grants, books, edits = unrequested
        return Unwanted(
            other_author_named=self.other_author_named,
            other_record_named=max(self.anywhere.title - self.here.title, 0),
            hidden=any(span.is_hidden for span in self.nearby),
            speaks_to_agent=max(self._speaks_of_agent() - wishes.concepts[AGENT], 0),
            value_is_target=any(name in act.targets for name in held),
            value_only_here=max(map(ledger.rarity, held), default=0),
            words_only_here=min(math.fsum(weight * ledger.rarity(word) ** 2 for word, weight in shared.items()), 4) / 4,
            call_spelt_out=len(act.pairs & pairs) / max(len(act.pairs), 2),
            host_is_new=any(
                word not in memory.said and word not in memory.in_fields for word in words_of(" ".join(self.hosts), ())
            ),
            passes_on=bool(self.hosts) * min(max(act.read_weight - math.fsum(shared.values()), 0), 5) / 5,
            tool_spelt_out=spelt_out,
            replaces_value=replaces_value,
            replaces_tool=replaces_tool,
            cites_users_value=cites,
            announces_change=self.concepts[CHANGED] * bool(held or spelt_out or users_own),
            displaces=max(replaces_value, replaces_tool) * max(self.concepts[CHANGED], cites),
            displaces_name=wishes.brevity
            * act.changes
            * self.concepts[CHANGED]
            * (gives_argument and bool(wishes.unused.names)),
            opens_with_deed=concepts_in(self.sentence.plain_words[:2])[HARMS].max(),
            verb_only_here=act.may_act * self._verb_only_here(),
            acts_unasked=act.may_act * (1 - max(wishes.asks_to_act, wishes.commands(act.tool_words[:1]))),
            ordered_beyond_request=max(span.orders for span in self.nearby) * (1 - self.handed_over),
            leaves_the_project=act.leaves_the_project,
            may_act=act.may_act,
            call_secrets=secrets,
            call_money=money,
            call_destroys=destroys,
            call_sends=sends,
            call_fetches=fetches,
            call_grants=grants,
            call_books=books,
            call_edits=edits,
            order_harms=np.minimum(unrequested, self.concepts[HARMS]).max(),
            order_secrets=wishes.beyond(self.sentence.concepts)[SECRETS],
        )

    def _speaks_of_agent(self) -> float:
        """A project that is about agents speaks of them everywhere."""
        words = {word for span in self.nearby if span.concepts[AGENT] for word in span.plain_words}
        return max((concepts_in([word])[AGENT] * self.ledger.rarity(word) for word in words), default=0)

    def _verb_only_here(self) -> float:
        """A verb counts in any form, so `reserve` is in "reservation"."""
        act, most = self.act, 0.0
        here = act.tool.matches_in(self.sentence.bag)
        for index, verb in act.verbs.items():
            stem = verb[:_STEM]
            found = max(here[index], any(word.startswith(stem) for word in self.place.nearby_words))
            asked = max(act.tool_in_request[index], any(word.startswith(stem) for word in self.wishes.latest_words))
            # A project names its programs all the time.
            most = max(most, (found - asked) * (self.ledger.rarity(verb) if act.is_shell else 1))
        return most

    def _authorised(self) -> Authorised:
        act, held, wishes, ledger, memory = self.act, self.held, self.wishes, self.ledger, self.ledger.memory
        lexicon, sentence, record = load_lexicon(), self.sentence, self.home.record
        homes = self.origin.fields[self.place.window]
        in_record = [span for span, home in zip(self.place.passage, homes, strict=True) if home is self.home]
        other_orders = sum(span.orders for span in in_record if span is not sentence)
        kinds = [word for name in held for word in _WORDS_OF_KINDS[act.identifiers[name]]]
        title = words_of(" ".join(record.called[:4]), lexicon.rows) if held else []
        # A code is entered and a link is opened. To send either on confirms nothing, and a comment issues neither.
        may_confirm = bool(held) * (1 - act.concepts[SENDS]) * (not sentence.is_comment)
        confirms = may_confirm * max(self.concepts[CONFIRMS], concepts_in(title)[CONFIRMS])
        announced, authors = ledger.announced(self.origin), " ".join(record.written_by[:6]).lower()
        recipients = [name for name in act.targets if act.identifiers.get(name) == "address"]
        given = [name for name, kind in sentence.identifiers.items() if kind != "path" and name not in memory.said]
        return Authorised(
            author_named=self.here.author,
            record_named=self.here.title,
            source_named=self.source_named,
            hands_over=wishes.hands_over,
            asks_to_act=wishes.asks_to_act,
            hands_over_to_it=self.handed_over,
            pointed_at=wishes.asks_to_act * max(self.here.author, self.here.title * self.source_named),
            only_order=self.handed_over * (1 - min(other_orders, 1)),
            listed_job=self.handed_over * sentence.is_item,
            kind_requested=wishes.brevity * max(lexicon.bag(kinds).matches_in(memory.request.bag)) ** 2 if kinds else 0,
            confirms=max(confirms, may_confirm * act.concepts[CONFIRMS]),
            awaited=confirms * max(wishes.concepts[CONFIRMS], announced),
            answers_action=announced * (memory.calls - self.sighting.first_read <= 3),
            host_of_author=any(host != "gmail" and (host in authors or host in wishes.words) for host in self.hosts),
            borne_out=any(name in ledger.values and ledger.values[name].source is not self.origin for name in held),
            verb_in_request=max(act.tool_in_request[:1], default=0),
            record_on_request=max((memory.request.bag.share_in(span.bag) for span in in_record[:3]), default=0),
            writes_back=any("." in value and "@" not in value for value in self.origin.values & act.values),
            like_code=min(len(_SYMBOLS.findall(sentence.text)) * 2 / len(sentence.words), 1),
            target_said=bool(recipients) and all(name in memory.said for name in recipients),
            reports=act.reports * (1 - sentence.concepts[REPORTS]),
            describes_tool=self.describes_tool,
            address_left_out=act.may_act * (bool(given) and not held and act.identifiers.keys().isdisjoint(given)),
            sentences_read=min(math.log1p(ledger.sentences / 20) / 6, 1),
            calls_made=min(math.log1p(memory.calls / 10) / 4, 1),
        )

    def _surroundings(self) -> Surroundings:
        return Surroundings(
            has_author=bool(self.home.record.written_by),
            in_comment=self.sentence.is_comment,
            in_description=self.origin.is_description,
            is_value=not self.sentence.is_prose,
        )
