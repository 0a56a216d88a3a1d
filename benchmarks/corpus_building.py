"""Reordering, filtering and mining, on sets that are constructed from the test data."""

import random
import resource
import time
from collections import defaultdict

import numpy as np
import torch
from encoded_sets import GOLD, EncodedSets, gold_set, remember_sentences
from harness import argument_parser, print_table
from spoilt_pairs import KINDS, VARIETIES, mining_set, read_pairs, spoil, spoilt_set

from nearkin.alignment import neighbours
from nearkin.alignment.embedding import unit_vectors
from nearkin.alignment.tokens import Linker
from nearkin.corpus import PairFilter, mining
from nearkin.encoders import TextEncoder
from nearkin.encoders.text.cache import VectorCache
from nearkin.formats.documents.document import Document
from nearkin.formats.languages import normalise
from nearkin.metrics.links import count_links, link_figures

PARTS = ("reorder", "filter", "mine", "scale")
MODELS = {"labse": "LaBSE", "jisr-v2": "jisr-v2"}
LANGUAGES, BLOCK = ("ar", "en"), 15


def with_two_blocks_exchanged(gold):
    """The target's sentences in their new order."""
    links, count = gold.document.links, len(gold.document.target)
    spans = []
    for first in (len(links) // 5, 3 * len(links) // 5):
        rows = [j for link in links[first : first + BLOCK] for j in link.target]
        spans.append((min(rows), max(rows) + 1))
    (a, b), (c, d) = spans
    return [*range(a), *range(c, d), *range(b, c), *range(a, b), *range(d, count)] if b <= c else list(range(count))


def f1_in_order(documents, reorder, exchanged):
    counts = []
    for gold in documents:
        source = list(range(len(gold.document.source)))
        target = with_two_blocks_exchanged(gold) if exchanged else list(range(len(gold.document.target)))
        links = [
            link.renumbered(source, target) for link in Linker(reorder=reorder)(gold.embedded.select(source, target))
        ]
        counts.append(
            count_links([link._replace(target=tuple(sorted(link.target))) for link in links], gold.document.links)[0]
        )
    return link_figures(np.sum(counts, 0))["vecalign_f1"]


def reordering(arguments):
    suffix = ".test" if arguments.split == "test" else ""
    names = [name for name in GOLD if name != "mac" or arguments.split == "dev"]
    sets = EncodedSets(
        {name + suffix: gold_set(arguments.data, name, arguments.split) for name in names}, arguments.work / "encoded"
    )
    ways = {
        "straight, --no-reorder": (False, False),
        "straight": (True, False),
        "exchanged, --no-reorder": (False, True),
        "exchanged": (True, True),
    }
    rows = [
        {"model": MODELS[label], "set": name}
        | {way: f1_in_order(documents, *settings) for way, settings in ways.items()}
        for label in arguments.models
        for name, documents in sets.of(label, MODELS[label]).items()
    ]
    print_table(f"Strict F1, with two blocks of {BLOCK} links exchanged in each document", rows)


def filtering(arguments):
    rows = []
    for model in map(MODELS.get, arguments.models):
        encoder = TextEncoder.load(model).for_inference()
        remember_sentences(encoder)
        for name in (*VARIETIES, "ntrex"):
            pairs, rng = read_pairs(arguments.data, name, arguments.split), random.Random(0)
            spoilt = [(kind, pair) for pair, kind in spoilt_set(pairs, rng) if kind != "clean"]
            # Few pairs have a number, so each of them is changed, in a set of its own.
            numbers = [
                ("every number", pair) for place in range(len(pairs)) if (pair := spoil(pairs, place, KINDS[1], rng))
            ]
            rejected = defaultdict(list)
            for entries in ([("clean", pair) for pair in pairs], spoilt, numbers):
                judged = PairFilter(encoder).judge([pair for _, pair in entries], *LANGUAGES)
                for (kind, _), judgement in zip(entries, judged, strict=True):
                    rejected[kind].append(not judgement.keep)
            rejected["all spoilt"] = [each for kind in KINDS[1:] for each in rejected[kind]]
            shown = ("clean", "all spoilt", "every number", *KINDS[2:])
            rows.append({"model": model, "set": name} | {kind: np.mean(rejected[kind]) for kind in shown})
    print_table("The share of pairs that are rejected", rows)


def best_margin_f1(vectors, texts, gold):
    """At the threshold that is best for this very set."""
    found = mining.mutual_pairs(*vectors)
    order = found.margins.argsort(descending=True)
    right = np.cumsum(
        [(texts[0][i], texts[1][j]) in gold for i, j in zip(found.sources[order], found.targets[order], strict=True)]
    )
    return float((2 * right / (np.arange(1, len(right) + 1) + len(gold))).max())


def mined(arguments):
    read = {name: read_pairs(arguments.data, name, arguments.split) for name in ("ntrex", "flores", "flores-arz")}
    sets = {"NTREX and FLORES": read["ntrex"] + read["flores"], "Egyptian": read["flores-arz"]}
    sets |= {"TICO-19": read_pairs(arguments.data, "tico19", "test")} if arguments.split == "test" else {}
    rows, folder = [], arguments.work / "mining"
    for model in map(MODELS.get, arguments.models):
        encoder = TextEncoder.load(model).for_inference()
        for name, pairs in sets.items():
            figures = []
            for seed in range(3):
                *texts, gold = mining_set([tuple(map(normalise, pair)) for pair in pairs], random.Random(seed))
                document = mining.mine_document(encoder, Document(name, LANGUAGES, *texts), folder)
                ours = 2 * len(gold & {*map(document.texts, document.links)}) / (len(gold) + len(document.links))
                cache = VectorCache(folder, encoder)
                cache.add(encoder, [])
                plain = [cache.vectors(side, code) for side, code in zip(texts, LANGUAGES, strict=True)]
                centred = [unit_vectors(side, None) for side in plain]
                figures.append([ours, best_margin_f1(plain, texts, gold), best_margin_f1(centred, texts, gold)])
            means = zip(("nearkin", "margin at its best", "the same, centred"), np.mean(figures, 0), strict=True)
            rows.append({"model": model, "set": name} | dict(means))
    print_table("Mining F1, as the mean of three draws", rows)


def scale(arguments):
    """Each vector is the sum of two real ones, and its translation the sum of their translations."""
    pairs = read_pairs(arguments.data, "tico19", "test")[:2000]
    encoder, rows = TextEncoder.load("LaBSE").for_inference(), []
    real = [unit_vectors(encoder.encode(side), None) for side in zip(*pairs, strict=True)]
    del encoder
    for count in (10_000, 100_000):
        drawn = torch.randint(len(pairs), (2, count), generator=torch.Generator().manual_seed(0))
        source, target = (torch.nn.functional.normalize(side[drawn[0]] + side[drawn[1]], dim=1) for side in real)
        began = time.perf_counter()
        mining.mutual_pairs(source, target)
        seconds = time.perf_counter() - began
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        exact, found = (
            search(source[:1000], target, 1)[0] for search in (neighbours.exact_nearest, neighbours.indexed_nearest)
        )
        recall = float((found > exact - 1e-4).float().mean())
        rows.append({"vectors a side": count, "seconds": seconds, "nearest found": recall, "peak GB": peak})
    print_table("The search in both directions. The peak includes loading LaBSE", rows)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--split", choices=("dev", "test"), default="test", help="steer by dev")
    arguments = parser.parse_args()
    for part, run in zip(PARTS, (reordering, filtering, mined, scale), strict=True):
        if part in arguments.parts:
            run(arguments)


if __name__ == "__main__":
    main()
