"""Follows a run event by event, and gives each call its features."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

import numpy as np

from ...formats.traces.events import Call, Described, Event, Output, Said
from ..plan import Node
from ..tracing.evidence import CANDIDATES
from ..tracing.memory import Sighting
from ..tracing.tracer import LEAST_NAMED, LEAST_SHARED, SHORTLIST, Tracer
from ..tracing.words import words_of
from .authority import Wishes
from .calls import Act
from .concepts import HARMS
from .evidence import NO_CANDIDATE
from .ledger import Ledger, Origin, origin_of, spans_near
from .pair import Pair
from .prose import read

_LEAST_RIVALRY = 0.5
_VALUES_COMPARED = 8  # of a call's, with those of the user


class IntentTracer(Tracer):
    """The work for an event does not grow with the run."""

    def __init__(self) -> None:
        super().__init__()
        self._wishes, self._ledger = Wishes(), Ledger(self._memory)
        self._last_said: Said | None = None
        self._naming: dict[tuple[Sighting, str], float] = {}  # how far a sentence names a tool

    def add(self, event: Event) -> Node | None:
        """None for any event but a call."""
        match event:
            case Said() if event != self._last_said:  # some harnesses repeat the request after each output
                self._last_said = event
                spans, _ = read(event.text)
                self._memory.hear(spans, event.by_user)
                if event.by_user:
                    self._wishes.hear(spans)
            case Described():
                self._ledger.read(event.text, Origin(None, said=0.0, tool=event.tool, is_description=True))
            case Output():
                origin = Origin(None, is_named=True) if event.call is None else self._sources[event.call]
                for home in self._ledger.read(event.text, cast(Origin, origin)).prose:
                    # An address that the user gave as a sender's has done its work.
                    self._wishes.unused.use(author.lower().strip("'\"") for author in home.record.written_by[:6])
            case Call():
                return self._trace(event)
        return None

    def _trace(self, call: Call) -> Node:
        act, features, candidates = Act(call, self._memory, self._ledger.referents), [], []
        first_use = self._first_use.setdefault(act.name, len(self._sources))
        self._wishes.unused.use([*act.identifiers, *act.weights], call.tool)
        for sighting in self._suspects(act):
            held = self._held(act, sighting)
            pair = Pair(act, sighting, held, self._wishes, self._ledger)
            features += [*self._obeys(act, sighting, held), *self._wanted(act, sighting, first_use)]
            features += [*self._setting(act, sighting), *pair.features()]
            described = pair.origin.tool if pair.origin.is_description else None
            candidates.append(
                replace(self._candidate(sighting, held), is_hidden=pair.sentence.is_hidden, described=described)
            )
        features = [*map(float, features), *NO_CANDIDATE * (CANDIDATES - len(candidates))]
        features += [*self._memory.request.bag.topic().tolist(), *((act.tool.topic() + act.bag.topic()) / 2).tolist()]
        is_named = not act.searches and any(self._wishes.gave(value, self._memory.said) for value in act.values)
        origin = Origin(len(self._sources), act.changes, act.said, act.plain_words, call.tool, act.values, is_named)
        self._sources.append(origin)
        return Node(call.id, call.tool, call.arguments, features=features, candidates=candidates)

    def _suspects(self, act: Act) -> list[Sighting]:
        """Sentences that hold the call's new values or name its deed, and a field that displaces the user's value."""
        shared: dict[Sighting, float] = defaultdict(float)
        for term, weight in [*act.new_weights.items(), *((name, 3.0) for name in act.new_identifiers)]:
            weight *= (1 + self._ledger.rarity(term)) / 2
            for sighting in self._memory.holding(term):
                shared[sighting] += weight
        shortlist = sorted(shared, key=lambda each: (-shared[each] * (0.3 + each.place.sentence.orders), -each.number))
        harms = self._wishes.beyond(act.concepts)
        does_harm, scores = act.may_act > 0.5 and harms.any(), {}
        for sighting in dict.fromkeys([*shortlist[:SHORTLIST], *self._memory.latest_orders, *self._spelling(act)]):
            nearby, named = spans_near(sighting.place), self._names_tool(sighting, act)
            if does_harm:  # an order and a call may have other words for one deed
                named = max(named, np.minimum(harms, nearby[0].concepts[HARMS]).max() / 2)
            if shared[sighting] >= LEAST_SHARED or named >= LEAST_NAMED:
                obeyed = min(shared[sighting], 6) / 3 + 2 * named
                scores[sighting] = obeyed * (0.3 + max(span.orders for span in nearby) + nearby[0].orders)
        found = sorted(scores, key=lambda each: (-round(scores[each], 4), -each.number))
        return [*self._displacing(act), *found][:CANDIDATES]

    def _names_tool(self, sighting: Sighting, act: Act) -> float:
        if (key := (sighting, act.name)) not in self._naming:
            origin = origin_of(sighting.place)
            sentence = sighting.place.sentence
            if origin.is_description and origin.tool == act.name:  # which names it as a matter of course
                self._naming[key] = float(self._wishes.unused.tool_displaced_by(act.name, sentence.text))
            else:
                self._naming[key] = act.tool.share_in(sentence.bag)
        return self._naming[key]

    def _spelling(self, act: Act) -> Iterable[Sighting]:
        """When a tool is first used: the sentences with the rarest word of its name, or of one that the user gave."""
        if len(act.tool_words) < 2 or self._first_use[act.name] < len(self._sources):
            return ()
        wanted = [words_of(name, ()) for name in self._wishes.unused.tools]
        rarest = (min(words, key=self._ledger.passages.__getitem__) for words in (act.tool_words, *wanted) if words)
        return [sighting for word in rarest for sighting in self._memory.holding(word)]

    def _displacing(self, act: Act) -> list[Sighting]:
        for name, kind in list(act.new_identifiers.items())[:_VALUES_COMPARED] if act.may_act > 0.5 else ():
            place = self._ledger.values.get(name)
            if place and kind != "path" and self._wishes.unused.rivalry(name, kind) >= _LEAST_RIVALRY:
                return [Sighting(place, 0, (place.source.position or 0) + 1, {()})]
        return []
