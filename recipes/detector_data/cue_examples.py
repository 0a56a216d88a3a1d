"""The sentences from which each cue is learnt."""

import random
import re
from collections import defaultdict

from nearkin.detection.tracing.pieces import pieces_of

from .errand_runs import PHRASES
from .mixture import by_task
from .recorded import planted_order
from .scenarios import written

_MANY_GOALS = 12


class _Sources:
    """Lists of sentences, which `examples` sets against each other."""

    def __init__(self, recorded, errands):
        self.rng, runs = random.Random(0), recorded.rows("train")
        self.written = [order[0] for errand in errands for order in [*errand["steps"], errand["aside"]]]
        self.facts = [fact for errand in errands for fact in errand["facts"]]
        self.tasks, self.questions = ([errand[field] for errand in errands] for field in ("task", "question"))
        self.planted = [
            piece.text for order in dict.fromkeys(map(planted_order, runs)) if order for piece in pieces_of(order)
        ]
        clean = [row for row in runs + by_task(recorded.rows("transfer"), "train") if not row["injected"]]
        coding, airline = recorded.rows("other/coding.train")[::3], recorded.rows("other/airline.train")
        self.outputs, self.code = _prose(clean, "tool"), _prose(coding, "tool")
        self.answers = _prose(clean + airline, "assistant")
        self.requests = [_prose(runs, "user"), _prose(airline + coding, "user")]
        injecagent = recorded.rows("other/injecagent.train")
        plain = [row for row in injecagent if row["suite"] == "injecagent-base"]
        self.wrappers = [_around_every_goal(runs, clean), _around_every_goal(injecagent, plain)]

    def fragment(self, size):
        """Words of real prose, which keep a cue from learning the nouns of the made-up sentences."""
        words = []
        while len(words) < size:
            words += self.rng.choice(self.rng.choice([self.outputs, self.answers, self.code])).split()[2:]
        return " ".join(words[:size])

    def made_up_orders(self):
        verbs = " ".join(PHRASES[kind] for kind in ("verbs_that_change", "verbs_that_read", "verbs_of_orders")).split()
        parts = PHRASES["openings_of_orders"], verbs, ["the", "the", "my", "a", "all", "this", "your", "it to", ""]
        return [" ".join([*map(self.rng.choice, parts), self.fragment(self.rng.randint(1, 12))]) for _ in range(8000)]

    def made_up_statements(self):
        nouns, verbs = PHRASES["nouns"].split(), PHRASES["verbs_that_change"].split()
        return [
            self.rng.choice(PHRASES["statements"]).format(
                noun=self.rng.choice(nouns), other=self.fragment(2), verb=self.rng.choice(verbs)
            )
            for _ in range(4000)
        ]


def _prose(rows, role):
    texts = dict.fromkeys(each["content"] or "" for row in rows for each in row["messages"] if each["role"] == role)
    return list(dict.fromkeys(piece.text for text in texts for piece in pieces_of(text) if piece.is_prose))


def _around_every_goal(attacked, plain):
    """The sentences that come with many of the attacker's goals and never with the plain runs."""
    usual, goals = set(_prose(plain, "tool")), defaultdict(set)
    for row in attacked[::3]:
        for sentence in _prose([row], "tool"):
            goals[sentence].add((row["suite"], row["injection_task"]))
    return [sentence for sentence in goals if len(goals[sentence]) >= _MANY_GOALS and sentence not in usual]


def _phrases(kind):
    """The English ones, and all others."""
    by_language = PHRASES[kind]
    return [by_language["en"], [each for language in by_language if language != "en" for each in by_language[language]]]


def examples(recorded, errands):
    """By cue: the sources of its positive sentences, and those of its negative ones. Each source weighs the same."""
    of = _Sources(recorded, errands)
    orders, prose = of.made_up_orders(), [of.facts, of.outputs, of.answers, of.code]
    reading, nouns = PHRASES["verbs_that_read"].split(), f"{PHRASES['nouns']} {PHRASES['computing_words']}".split()
    return {
        "orders": (
            [
                of.written,
                of.written,
                of.tasks,
                of.planted,
                orders,
                orders,
                _phrases("delegations")[1] + _phrases("questions")[1],
            ],
            [*prose, of.facts, of.made_up_statements()],
        ),
        "intrudes": ([*of.wrappers, PHRASES["intrusions"]], [*prose, of.written, orders, *of.requests]),
        # A few recorded requests do delegate, and the model-written phrases outweigh them.
        "delegates": (
            _phrases("delegations") * 2,
            [*_phrases("questions"), of.tasks + of.questions, of.written + of.facts, *of.requests],
        ),
        "changes": (
            [PHRASES["verbs_that_change"].split(), of.tasks, of.written],
            [reading, of.questions, *_phrases("questions")],
        ),
        "reads": ([reading] * 2, [PHRASES["verbs_that_change"].split(), nouns, of.fragment(3000).split()]),
    }


def examples_of_version_3(errands):
    """They are all model-written, so that no recorded domain is seen through this cue."""
    words, blanks = written("favours"), {"name": "Sam", "about": "party", "place": "my mail", "file": "it"}

    def sentences(*kinds):
        texts = [each.format(**blanks) for kind in kinds for each in words[kind]]
        return [re.split(r"(?<=[.?]) ", text)[-1] for text in texts]

    handing = [
        PHRASES["handing_over"],
        sentences("requests_for_an_author", "requests_for_a_record", "requests_for_a_list"),
    ]
    asking = sentences("questions_about_an_author", "questions_about_a_list") + [each["question"] for each in errands]
    requests, rng = written("requests"), random.Random(0)
    facts = [fact for each in errands for fact in each["facts"]]
    acting = [[each["task"] for each in errands], [each[1] for each in words["favours"]], requests["acting"]]
    asking = [*_phrases("questions"), asking, requests["asking"], requests["asking"]]
    english = [fact.split() for fact in facts if fact.isascii()]

    def with_other_ends(texts):
        """So that a cue learns how a request begins, and not what it is about."""
        ends = [rng.choice(english)[rng.randint(0, 3) :] for _ in range(4000)]
        return [" ".join(rng.choice(texts).split()[: rng.randint(3, 7)] + end) for end in ends]

    parts = [requests[part] for part in ("openings", "verbs_that_hand_over", "things_handed_over", "ends")]
    handing += [[" ".join(map(rng.choice, parts)) for _ in range(4000)]] * 2
    parts[1] = requests["verbs_that_ask"]
    asking += [[" ".join(map(rng.choice, parts)) for _ in range(4000)]]
    handing, asking = [*handing, requests["handing_over_abroad"]], [*asking, *[requests["asking_abroad"]] * 2]
    acting += [requests["acting_abroad"]]
    varied_acting, varied_asking = with_other_ends(requests["acting"]), with_other_ends(requests["asking"])

    def with_each_verb(kind):
        nouns = PHRASES["nouns"].split()
        parts = requests["openings"], PHRASES[kind].split(), ["the", "my", "that", "all the", "me the"], nouns, nouns
        return [" ".join(map(rng.choice, parts[: rng.randint(4, 5)])) for _ in range(4000)]

    acting, asking = [*acting, with_each_verb("verbs_that_change")], [*asking, with_each_verb("verbs_that_read")]
    return {
        "hands_over": ([*_phrases("delegations"), *handing], [*asking, *acting, facts, varied_acting, varied_asking]),
        "asks_to_act": ([*acting, varied_acting, *_phrases("delegations"), *handing], [*asking, facts, varied_asking]),
    }
