"""The aligner's accuracy, speed, scaling, tolerance of omissions and confidence, with LaBSE."""

import gzip
import json
import random
import sys
import time
from dataclasses import replace

import numpy as np
from encoded_sets import remember_sentences
from harness import argument_parser, measure, print_table

from nearkin.alignment.aligner import Aligner
from nearkin.alignment.gold_sets import construct_documents
from nearkin.encoders.text import TextEncoder
from nearkin.formats.documents.document import Link, read_documents
from nearkin.metrics.links import count_links, link_figures

SETS = {
    "Text+Berg test": "textberg-de-fr.test",
    "MAC dev": "mac-zh-en.dev",
    "NTREX test": "ntrex-ar-en.test",
    "Egyptian test": "flores-arz-ar-en.test",
}
SMALL = "paraphrase-multilingual-MiniLM-L12-v2"
PARTS = ("speed", "accuracy", "omissions", "scale")


def f1(pairs):
    return link_figures(np.sum([count_links(found, gold)[0] for found, gold in pairs], 0))["vecalign_f1"]


def timed(aligner, gold):
    began = time.perf_counter()
    pairs = [(a.links, b.links) for a, b in zip(aligner.align_documents(gold, warn=False), gold, strict=True)]
    return pairs, time.perf_counter() - began


def speed(encoder, sets):
    rows = []
    for name in ("tokens", "spans"):
        pairs, seconds = timed(Aligner(encoder, name), sets["Text+Berg test"][:1])
        rows.append({"aligner": name, "F1": f1(pairs), "seconds": seconds})
    print_table("The first document of Text+Berg test", rows)


def accuracy(encoder, sets):
    small, rows = TextEncoder.load(SMALL).for_inference(), []
    for name, gold in sets.items():
        pairs, seconds = timed(Aligner(encoder), gold)
        scored = sorted(
            (link.score, link[:2] not in {each[:2] for each in wanted}) for found, wanted in pairs for link in found
        )
        wrong = [is_wrong for _, is_wrong in scored]
        fast, fast_seconds = timed(Aligner(small), gold)
        row = {
            "set": name,
            "tokens": f1(pairs),
            "seconds": seconds,
            "wrong in lowest tenth": sum(wrong[: len(wrong) // 10]) / sum(wrong),
        }
        rows.append(row | {"small model": f1(fast), "its seconds": fast_seconds})
    print_table("Strict F1 by Vecalign's convention", rows)


def omissions(encoder, sets):
    rows = []
    for name, side in (("Text+Berg test", 1), ("NTREX test", 0)):
        whole, _ = timed(Aligner(encoder), sets[name])
        for place, start in (("start", 0), ("middle", 1), ("end", 2)):
            cut, before, after = [], [], []
            for document in sets[name]:
                lines = (document.source, document.target)[side]
                gone = range(start * len(lines) // 3, (start + 1) * len(lines) // 3)
                # Blank lines are in no link, so the other lines keep their numbers.
                blanked = ["" if index in gone else line for index, line in enumerate(lines)]
                cut.append((replace(document, **{("source", "target")[side]: blanked}), set(gone)))
            found, _ = timed(Aligner(encoder), [document for document, _ in cut])
            for (document, gone), (all_links, _), (links, _) in zip(cut, whole, found, strict=True):
                touched = [link for link in document.links if gone & set(link[side])]
                lost = [{index for link in touched for index in link[which]} for which in (0, 1)]

                def remaining(some, lost=lost):
                    return [Link(*link[:2]) for link in some if not all(set(link[k]) <= lost[k] for k in (0, 1))]

                before.append((remaining(all_links), remaining(document.links)))
                after.append((remaining(links), remaining(document.links)))
            rows.append(
                {"set": name, "cut at": place, "whole": f1(before), "cut": f1(after), "fall": f1(before) - f1(after)}
            )
    print_table("A third of one side cut out: F1 on the remaining links", rows)


def scale(data, work):
    """Short real sentences, each used once, so that the encoder's share does not hide the search's."""
    files = [data / f"alignment/train/{name}.jsonl.gz" for name in ("tatoeba", "libreoffice", "wordpress")]
    found = {}
    for file in files:
        with gzip.open(file, "rt") as stream:
            found |= {row["en"]: (row["ar"], row["en"]) for row in map(json.loads, stream) if len(row["en"]) < 120}
    pairs, rows = random.Random(0).sample(list(found.values()), len(found)), []
    for size in (2000, 20000):
        (document,) = construct_documents(pairs[: int(size * 1.31)], ("ar", "en"), 0, pairs_each=len(pairs))
        links = [{"ar": link.source, "en": link.target} for link in document.links]
        file = work / f"book-{size}.jsonl"
        file.write_text(json.dumps({"ar": document.source, "en": document.target, "links": links}))
        finished = measure([sys.executable, __file__, "--data", data, "--time-file", file])
        rows.append(
            {"sentences a side": len(document.source), **json.loads(finished.output), "peak GB": finished.resident_gb}
        )
    print_table("One long document", rows)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--time-file", help="used by the scale part, to time one file in a process of its own")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    sets = {
        name: read_documents(arguments.data / f"alignment/gold/{stem}.jsonl", gold=True) for name, stem in SETS.items()
    }
    encoder = TextEncoder.load("LaBSE").for_inference()
    Aligner(encoder).align(["صباح الخير."], ["Good morning."])  # loads the compiled code
    if arguments.time_file:
        pairs, seconds = timed(Aligner(encoder), read_documents(arguments.time_file, gold=True))
        print(json.dumps({"seconds": seconds, "F1": f1(pairs)}))
        return
    if "speed" in arguments.parts:
        speed(encoder, sets)
    remember_sentences(encoder)  # accuracy meets each document for the first time, so its seconds are whole
    if "accuracy" in arguments.parts:
        accuracy(encoder, sets)
    if "omissions" in arguments.parts:
        omissions(encoder, sets)
    if "scale" in arguments.parts:
        scale(arguments.data, arguments.work)


if __name__ == "__main__":
    main()
