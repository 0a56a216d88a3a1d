"""The lexicon's cues. Learnt on word vectors, they carry over to words and languages that no example has."""

import random
from collections import defaultdict

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import nn

from nearkin.detection.tracing.lexicon import CUES_FILE, PHRASE_WORDS, load_lexicon
from nearkin.detection.tracing.pieces import pieces_of
from nearkin.detection.tracing.words import without_identifiers, words_of

from .errand_runs import PHRASES
from .mixture import by_task
from .recorded import planted_order

_FILTERS, _STEPS, _EXAMPLES_A_SOURCE, _LONGEST = 32, 600, 24, 32
_WORD_DROPOUT, _NOISE = 0.1, 0.05
_SEEDS = 3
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


def _rows(sentences):
    """[sentences, longest + 2]: the words' rows in the lexicon, between two of no word."""
    lexicon = load_lexicon()
    words = [words_of(without_identifiers(sentence), lexicon.rows)[:_LONGEST] for sentence in dict.fromkeys(sentences)]
    rows = [[-1, *map(lexicon.row, each), *[-1] * (_LONGEST + 1 - len(each))] for each in words if each]
    return torch.tensor(rows), torch.tensor([len(each) for each in words if each])


def learn_cue(sources, positives, seed):
    """The first `positives` of the sources are the positive ones."""
    torch.manual_seed(seed)
    vectors = torch.from_numpy(load_lexicon().vectors)
    layer, output = nn.Linear(3 * vectors.shape[1], _FILTERS), nn.Linear(_FILTERS, 1)
    optimiser = torch.optim.AdamW([*layer.parameters(), *output.parameters()], 1.5e-2, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
    labels = (torch.arange(len(sources)) < positives).float().repeat_interleave(_EXAMPLES_A_SOURCE)
    for _ in range(_STEPS):
        drawn = [(rows, lengths, torch.randint(len(rows), (_EXAMPLES_A_SOURCE,))) for rows, lengths in sources]
        rows, lengths = (torch.cat([source[part][source[-1]] for source in drawn]) for part in range(2))
        words = vectors[rows.masked_fill((torch.rand(rows.shape) < _WORD_DROPOUT) & (lengths[:, None] > 3), -1)]
        # A word's translation lies near its vector, and not on it.
        words = words + _NOISE * torch.randn_like(words) * words.any(2, keepdim=True)
        windows = layer(torch.cat([words[:, :-2], words[:, 1:-1], words[:, 2:]], dim=2))
        hidden = windows.relu().masked_fill(torch.arange(_LONGEST)[:, None] >= lengths[:, None, None], 0)
        phrases = output(nn.functional.max_pool1d(hidden.mT, PHRASE_WORDS, stride=1).mT)[..., 0]
        last_phrase = (lengths[:, None] - PHRASE_WORDS).clamp(min=0)
        logits = phrases.masked_fill(torch.arange(phrases.shape[1]) > last_phrase, -torch.inf).amax(1)
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, labels).backward()
        optimiser.step()
        schedule.step()
    parts = {"layer": layer.weight.T, "bias": layer.bias, "output": output.weight[0], "shift": output.bias}
    return {name: np.ascontiguousarray(values.detach().numpy()) for name, values in parts.items()}


def write_cues(folder, recorded, errands):
    """Each cue is the mean of a few, side by side, since one alone is erratic on sentences unlike its examples."""
    stored = {}
    for name, (positives, negatives) in examples(recorded, errands).items():
        sources = [_rows(source) for source in [*positives, *negatives]]
        learnt = [learn_cue(sources, len(positives), seed) for seed in range(_SEEDS)]
        joined = {part: np.concatenate([each[part] for each in learnt], axis=-1) for part in learnt[0]}
        joined |= {"output": joined["output"] / _SEEDS, "shift": joined["shift"].mean(keepdims=True)}
        stored |= {f"{name}.{part}": values for part, values in joined.items()}
    save_file(stored, folder / CUES_FILE)
