"""Fit the bundled pair judge, and then the miner's weights, on pairs that are constructed from the dev sets."""

import gzip
import json
import random

import torch
from encoded_sets import SMALL, gold_set
from harness import argument_parser
from sklearn.linear_model import LogisticRegression
from spoilt_pairs import mining_set, read_pairs, spoilt_set

from nearkin.alignment import mining, pair_judge
from nearkin.alignment.checks import embed_as_links
from nearkin.alignment.embedding import unit_vectors
from nearkin.encoders import TextEncoder
from nearkin.formats.languages import normalise
from nearkin.storage.weights import save_weights

ENCODERS = ("LaBSE", SMALL, "jisr")
CLASSES = {
    "clean": pair_judge.WHOLE,
    "half a translation": pair_judge.PARTLY,
    "neighbouring sentence": pair_judge.UNRELATED,
}
PAIRS_A_CORPUS, SMALL_FILE = 500, (3, 6, 12)
DRAWS = 6


def corpora(data):
    """Each is a list of pairs in their text's order, with its languages."""
    found = [(read_pairs(data, name, "dev"), ("ar", "en")) for name in ("ntrex", "flores", "flores-arz")]
    for name in ("textberg", "novels", "mac"):
        documents = gold_set(data, name, "dev")
        pairs = [
            each.texts(link) for each in documents for link in each.links if len(link.source) == len(link.target) == 1
        ]
        found.append((pairs[:: len(pairs) // PAIRS_A_CORPUS + 1], documents[0].languages))
    short = [*map(json.loads, gzip.decompress((data / "alignment/train/tatoeba.jsonl.gz").read_bytes()).splitlines())]
    found.append(([(row["ar"], row["en"]) for row in random.Random(0).sample(short, PAIRS_A_CORPUS)], ("ar", "en")))
    return [([(normalise(source), normalise(target)) for source, target in pairs], codes) for pairs, codes in found]


def examples(encoder, pairs, languages, rng):
    """The features of the pairs as one file, and again as small files, which give less to compare with."""
    rows = spoilt_set(pairs[:PAIRS_A_CORPUS], rng, list(CLASSES)[1:])
    embedded, links = embed_as_links(encoder, [pair for pair, _ in rows], languages)
    features, labels = [pair_judge.pair_features(embedded, links)], [CLASSES[kind] for _, kind in rows]
    for size in SMALL_FILE * 10:
        chosen = rng.sample(range(len(rows)), size)
        small = type(embedded).of(*(side.select(chosen) for side in embedded.sides))
        features.append(pair_judge.pair_features(small, links[:size]))
        labels += [CLASSES[rows[place][1]] for place in chosen]
    return torch.cat(features), torch.tensor(labels)


def fit_judge(features, labels):
    torch.manual_seed(0)
    judge = pair_judge.PairJudge()
    judge.mean, judge.deviation = features.mean(0), features.std(0)
    optimiser = torch.optim.Adam(judge.parameters(), 0.02, weight_decay=1e-3)
    for _ in range(600):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(judge(features), labels).backward()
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
    drawn = [examples(encoder, *corpus, rng) for encoder in encoders for corpus in sets]
    save_weights(fit_judge(*map(torch.cat, zip(*drawn, strict=True))).state_dict(), pair_judge.WEIGHTS)
    news = sets[0][0] + sets[1][0]
    drawn = [each for encoder in encoders for each in mining_examples(encoder, news, ("ar", "en"), rng)]
    fitted = LogisticRegression(C=10).fit(*map(torch.cat, zip(*drawn, strict=True)))
    print(f"For mining.py: WEIGHTS, BIAS = {tuple(fitted.coef_[0].round(2).tolist())}, {fitted.intercept_[0]:.2f}")


if __name__ == "__main__":
    main()
