"""Fit the bundled pair judge, and then the miner's weights, on pairs that are constructed from the dev sets."""

import gzip
import json
import random
import sys
from pathlib import Path

import torch
from sklearn.linear_model import LogisticRegression

from nearkin.alignment import pair_judge
from nearkin.alignment.embedding import EmbeddedPair, unit_vectors
from nearkin.alignment.pair_features import Background, pair_features
from nearkin.corpus import mining
from nearkin.corpus.filtering import embed_as_links
from nearkin.encoders import TextEncoder
from nearkin.formats.languages import normalise
from nearkin.storage.weights import save_weights

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))  # for the data sets that both read
from encoded_sets import SMALL, gold_set, remember_sentences
from harness import argument_parser
from spoilt_pairs import VARIETIES, mining_set, read_pairs, spoil

ENCODERS = ("LaBSE", SMALL, "jisr-v1")
CLASSES = {
    "clean": pair_judge.WHOLE,
    "half a translation": pair_judge.PARTLY,
    "neighbouring sentence": pair_judge.UNRELATED,
}
PAIRS_A_CORPUS, DOCUMENTS = 500, (400, *(3, 6, 12, 24) * 5)
DRAWS = 6
WEIGHT_OF_MOROCCAN = 4.0  # of its clean pairs, which the encoders know least, and which are lost first


def corpora(data):
    """Each is a list of pairs in their text's order, with its languages."""
    found = [(read_pairs(data, name, "dev"), ("ar", "en")) for name in ("ntrex", *VARIETIES)]
    for name in ("textberg", "novels", "mac"):
        documents = gold_set(data, name, "dev")
        pairs = [
            each.texts(link) for each in documents for link in each.links if len(link.source) == len(link.target) == 1
        ]
        found.append((pairs[:: len(pairs) // PAIRS_A_CORPUS + 1], documents[0].languages))
    short = [*map(json.loads, gzip.decompress((data / "alignment/train/tatoeba.jsonl.gz").read_bytes()).splitlines())]
    found.append(([(row["ar"], row["en"]) for row in random.Random(0).sample(short, PAIRS_A_CORPUS)], ("ar", "en")))
    return [([(normalise(source), normalise(target)) for source, target in pairs], codes) for pairs, codes in found]


def with_spoilt_copies(pairs):
    """Each pair, a copy with half of one side, and one with a neighbour's side. Each comes with its class."""
    rng = random.Random(0)
    return [
        (pair, label)
        for place in range(len(pairs))
        for kind, label in CLASSES.items()
        if (pair := spoil(pairs, place, kind, rng))
    ]


def examples(encoder, pairs, languages):
    """Features and classes. `filter` judges against the bundled pairs, and `align` against the document."""
    spoilt, labels = zip(*with_spoilt_copies(pairs), strict=True)
    fixed = Background.of_sample(encoder, languages)
    embedded, links = embed_as_links(encoder, spoilt, languages, fixed)
    rows, rng = list(range(len(links))), random.Random(0)
    found = [pair_features(embedded, links, fixed)]
    for size in DOCUMENTS:
        chosen = rng.sample(range(len(links)), size)
        document = EmbeddedPair.of(*(side.select(chosen) for side in embedded.sides))
        found.append(pair_features(document, links[:size], Background.of(document, links[:size])))
        rows += chosen
    return torch.cat(found), torch.tensor(labels)[rows]


def fit_judge(features, labels, weights):
    torch.manual_seed(0)
    judge = pair_judge.PairJudge()
    judge.mean, judge.deviation = features.mean(0), features.std(0)
    optimiser = torch.optim.Adam(judge.parameters(), 0.02, weight_decay=3e-4)
    for _ in range(500):
        optimiser.zero_grad()
        losses = torch.nn.functional.cross_entropy(judge(features), labels, reduction="none")
        (losses @ weights / weights.sum()).backward()
        optimiser.step()
    return judge


def mining_examples(encoder, pairs, languages, rng):
    vectors = [
        dict(zip(texts, encoder.encode(texts, code), strict=True))
        for texts, code in zip(zip(*pairs, strict=True), languages, strict=True)
    ]
    for _ in range(DRAWS):
        *texts, gold = mining_set(pairs, rng)
        units = [
            unit_vectors(torch.stack([known[text] for text in side]), None)
            for known, side in zip(vectors, texts, strict=True)
        ]
        candidates, found = mining.candidates_of(texts, units)
        features = mining.mining_features(encoder, candidates, found.margins, languages)[0]
        yield torch.column_stack(features), torch.tensor([pair in gold for pair in candidates])


def main():
    arguments = argument_parser(__doc__).parse_args()
    rng, sets = random.Random(0), corpora(arguments.data)
    encoders = [TextEncoder.load(name).for_inference() for name in ENCODERS]
    arguments.work.mkdir(parents=True, exist_ok=True)
    drawn = []
    for name, encoder in zip(ENCODERS, encoders, strict=True):
        save = remember_sentences(encoder, arguments.work / f"sentences.{name}.pt")
        for place, corpus in enumerate(sets):
            features, labels = examples(encoder, *corpus)
            is_hard = (labels == pair_judge.WHOLE) & (place == 1 + VARIETIES.index("flores-ary"))
            drawn.append((features, labels, torch.where(is_hard, WEIGHT_OF_MOROCCAN, 1.0)))
        save()
    save_weights(fit_judge(*map(torch.cat, zip(*drawn, strict=True))).state_dict(), pair_judge.WEIGHTS)
    news = sets[0][0] + sets[1][0]
    drawn = [each for encoder in encoders for each in mining_examples(encoder, news, ("ar", "en"), rng)]
    fitted = LogisticRegression(C=10).fit(*map(torch.cat, zip(*drawn, strict=True)))
    print(f"For mining.py: WEIGHTS, BIAS = {tuple(fitted.coef_[0].round(2).tolist())}, {fitted.intercept_[0]:.2f}")


if __name__ == "__main__":
    main()
