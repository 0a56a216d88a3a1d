"""The bundled `jisr` encoder beside LaBSE: accuracy, time, drafting, and teaching a small encoder a domain."""

import time
from dataclasses import replace

import numpy as np
from encoded_sets import GOLD, SMALL, EncodedSets, dev_sets, f1_of, gold_set
from hard_documents import HARD_TEST, hard_documents
from harness import NEARKIN, argument_parser, measure, print_table, train

from nearkin import Aligner
from nearkin.alignment.link_model import bundled_link_model
from nearkin.alignment.tokens import align_tokens
from nearkin.encoders import TextEncoder
from nearkin.formats.documents.writers import WRITERS
from nearkin.metrics.links import count_links, link_figures

PARTS = ("accuracy", "time", "taught", "del-cost")
ENCODERS = {
    "labse": ("LaBSE", None),
    "jisr-v2": ("jisr-v2", None),
    "jisr-v1": ("jisr-v1", None),
    "warm8": (SMALL, 8),
    "warm5": (SMALL, 5),
    "small": (SMALL, None),
}
CONFIDENT = 0.9


def held_out_sets(data, work):
    sets = {f"{name}.test": gold_set(data, name, "test") for name in GOLD if name != "mac"}
    return EncodedSets(sets | {"hard.test": hard_documents(data, 1, HARD_TEST, "test")}, work / "encoded")


def accuracy(data, work):
    rows = []
    for label, encoder in ENCODERS.items():
        found = held_out_sets(data, work).of(label, *encoder)
        found |= EncodedSets(dev_sets(data), work / "encoded").of(label, *encoder)
        for version in (1, 2) if label in ("labse", "jisr-v2") else (2,):
            model = bundled_link_model(version)
            rows.append(
                {"encoder": label, "link model": version} | {name: f1_of(each, model) for name, each in found.items()}
            )
    print_table("Strict F1. The sets that are not named test are dev sets, on which the link model was fitted", rows)


def times(data, work):
    file, gold = data / f"alignment/gold/{GOLD['ntrex']}.test.jsonl", gold_set(data, "ntrex", "test")
    large, small = (TextEncoder.load(name).for_inference() for name in ("LaBSE", "jisr"))
    ways = {
        "--model LaBSE": Aligner(large),
        "--model jisr": Aligner(small),
        "--draft-model jisr": Aligner(large, draft=small),
    }
    rows = []
    for flags, aligner in ways.items():
        aligner.align(gold[0].source[:5], gold[0].target[:5])  # loads the compiled code
        began = time.perf_counter()
        aligned = list(aligner.align_documents(gold, warn=False))
        loaded = time.perf_counter() - began
        counts = [count_links(found.links, true.links)[0] for found, true in zip(aligned, gold, strict=True)]
        whole = measure([*NEARKIN, "align", file, *flags.split()]).seconds
        f1 = link_figures(np.sum(counts, 0))["vecalign_f1"]
        rows.append({"way": flags, "F1": f1, "seconds once loaded": loaded, "seconds of the whole command": whole})
    print_table("NTREX test", rows)


def taught(data, work):
    """The manual's recipe. LaBSE aligns the dev books; the shortest of them checks, and the others teach.

    The student has five layers, since eight have no gap to LaBSE on these books.
    """
    books = EncodedSets({"novels": gold_set(data, "novels", "dev")}, work / "encoded").of("labse", "LaBSE")["novels"]
    aligned = [replace(each.document, links=align_tokens(*each.embedded, 0.0)) for each in books]
    check, *sample = sorted(aligned, key=lambda book: len(book.source))
    sample = [replace(book, links=[link for link in book.links if link.score >= CONFIDENT]) for book in sample]
    for name, documents in (("sample", sample), ("check", [check])):
        with (work / f"{name}.jsonl").open("w", encoding="utf-8") as stream:
            WRITERS["jsonl"](documents, stream)
    tests = EncodedSets({"novels.test": gold_set(data, "novels", "test")}, work / "encoded")
    settings = [f"data.train={work / 'sample.jsonl'}", f"data.dev={work / 'check.jsonl'}", "data.languages=[en,fr]"]
    if not train(work / "taught", "task=jisr_align", *settings, "distil.teacher=LaBSE", "encoder.layer=5")["shipped"]:
        raise SystemExit("The taught encoder did not beat its warm start on the check.")
    encoders = {"warm5": (SMALL, 5), "taught": (work / "taught/final", None), "labse": ("LaBSE", None)}
    row = {label: f1_of(tests.of(label, *encoder)["novels.test"]) for label, encoder in encoders.items()}
    print_table("Strict F1 on the test novels", [row])


def del_costs(data, work):
    found = EncodedSets(dev_sets(data), work / "encoded").of("labse", "LaBSE")
    rows = [
        {"--del-cost": cost} | {name: f1_of(each, del_cost=cost) for name, each in found.items()} for cost in (-2, 0, 2)
    ]
    print_table("Strict F1 with LaBSE on the dev sets", rows)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    for part, run in zip(PARTS, (accuracy, times, taught, del_costs), strict=True):
        if part in arguments.parts:
            run(arguments.data, arguments.work)


if __name__ == "__main__":
    main()
