"""Train Jisr on the real pairs, and score it on the test sets beside its warm start and the whole 12-layer model."""

import json
from functools import cache

import numpy as np
from harness import argument_parser, print_table, train

from nearkin.alignment.aligner import Aligner
from nearkin.alignment.link_model import bundled_link_model
from nearkin.encoders.centring import centre
from nearkin.encoders.text import TextEncoder
from nearkin.formats.documents.document import read_documents
from nearkin.formats.languages import normalise
from nearkin.metrics.links import count_links, link_figures
from nearkin.metrics.retrieval import retrieval_scores

BASE = "paraphrase-multilingual-MiniLM-L12-v2"
GOLD = {"NTREX": "ntrex-ar-en", "Egyptian": "flores-arz-ar-en"}
FLORES = {"standard": "flores", "Egyptian": "flores-arz", "Levantine": "flores-apc", "Moroccan": "flores-ary"}
# The quickest recipe, for comparisons that need many runs.
SMALL_RECIPE = ["encoder.layer=5", "task.token_weight=0", "task.link_weights=1", "gate.require=gain"]


def data_overrides(data):
    dev = ",".join(str(data / f"alignment/gold/{name}.dev.jsonl") for name in GOLD.values())
    return ["task=jisr_align", *SMALL_RECIPE, f"data.train={data / 'alignment/train'}", f"data.dev=[{dev}]"]


def alignment_f1(encoder, data):
    figures, aligner = {}, Aligner(encoder.eval(), link_model=bundled_link_model(1), reorder=False)
    for title, name in GOLD.items():
        gold = read_documents(data / f"alignment/gold/{name}.test.jsonl", gold=True)
        pairs = zip(aligner.align_documents(gold, warn=False), gold, strict=True)
        figures[f"F1 {title}"] = link_figures(np.sum([count_links(a.links, b.links)[0] for a, b in pairs], 0))["f1"]
    return figures | {"mean F1": float(np.mean(list(figures.values())))}


def flores_pairs(data, name):
    rows = [json.loads(line) for line in (data / f"alignment/pairs/{name}.test.jsonl").read_text().splitlines()]
    return {language: tuple(normalise(row[language]) for row in rows) for language in ("ar", "en")}


def flores_sides(encode, data):
    """Each variety's Arabic and English vectors."""
    encode_once = cache(lambda texts, language: encode(list(texts), language))  # the varieties share their English
    return {
        variety: [encode_once(texts, language) for language, texts in flores_pairs(data, name).items()]
        for variety, name in FLORES.items()
    }


def precision_at_one(sources, targets):
    return float(retrieval_scores(centre(sources), centre(targets))[0].mean())


def test_figures(encoder, data):
    figures = alignment_f1(encoder, data)
    sides = flores_sides(encoder.encode, data)
    return figures | {f"P@1 {variety}": precision_at_one(*sides[variety]) for variety in FLORES}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--epochs", type=float, default=2, help="fewer let a slow CPU finish within 20 minutes")
    parser.add_argument("--variant-steps", type=int, help="also try joined spans and the second run, this long each")
    arguments = parser.parse_args()
    common, folder = [*data_overrides(arguments.data), "trainer.max_time=00:00:18:00"], arguments.work / "jisr"
    runs = {"default": [f"trainer.max_epochs={arguments.epochs}"]}
    if steps := arguments.variant_steps:
        short = [f"trainer.max_steps={steps}", f"trainer.val_check_interval={steps}"]
        runs["short"] = short
        runs["short-joined-spans"] = [*short, "data.join=0.15"]
        runs["second-run"] = [
            *short,
            "experiment=jisr_hard_negatives",
            "encoder.layer=null",
            f"encoder.name={folder / 'default/final'}",
        ]
    rows = [
        {
            "model": f"untrained, {layers} layers",
            **test_figures(TextEncoder(BASE, layers, max_length=128).for_inference(), arguments.data),
        }
        for layers in (5, 12)
    ]
    for name, overrides in runs.items():
        result = train(folder / name, *common, *overrides)
        figures = {}
        if name == "default" and result["shipped"]:  # the variants are compared on dev, which may choose among them
            figures = test_figures(TextEncoder.load(folder / name / "final").for_inference(), arguments.data)
        dev = {"dev before": result["warm_start"], "dev after": result["best"], "minutes": result["seconds"] / 60}
        rows.append({"model": name if result["shipped"] else f"{name} (not shipped)", **figures, **dev})
    print_table("Jisr on the test sets", rows)


if __name__ == "__main__":
    main()
