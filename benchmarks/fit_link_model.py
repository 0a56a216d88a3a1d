"""Fit a link model by the recipe of the bundled one: `LinkModelTask` on the dev gold sets, with two encoders.

The model goes to `link_model/` in the work folder. With --cross-validate, nothing is written, and each corpus is scored
by a model that was fitted without it. Its last step is used, so nothing is selected on the corpus.
"""

import json
import logging
import random

import numpy as np
import torch
from harness import argument_parser, print_table
from lightning import Trainer, seed_everything
from long_links import long_link_documents

from nearkin.alignment.embedding import EmbeddedPair, Side, embed_sides
from nearkin.alignment.link_model import bundled_link_model
from nearkin.alignment.tokens import align_tokens
from nearkin.datamodules.gold_links import GoldDocument, GoldLinkDataModule
from nearkin.encoders import TextEncoder
from nearkin.formats.documents.document import read_documents
from nearkin.formats.languages import normalise
from nearkin.metrics.links import count_links, link_figures
from nearkin.tasks import LinkModelTask

GOLD = {"textberg": "textberg-de-fr", "mac": "mac-zh-en", "ntrex": "ntrex-ar-en", "egyptian": "flores-arz-ar-en"}
ENCODERS = {"labse": "LaBSE", "small": "paraphrase-multilingual-MiniLM-L12-v2"}
# People labelled the first two. The others are constructed, and cleaner than real text.
WEIGHT_OF_SET = {"textberg": 2.0, "mac": 1.0, "ntrex": 0.7, "egyptian": 0.4, "long": 0.7}
# Jisr's 5-layer warm start is not among them, since it must not have seen the dev sets.
WEIGHT_OF_ENCODER = {"labse": 1.0, "small": 0.4}


class Embedded(GoldLinkDataModule):
    def __init__(self, documents):
        super().__init__(train="given")
        self.given = documents

    def read_documents(self):
        return {"train": self.given, "dev": []}


def dev_documents(data):
    sets = {name: read_documents(data / f"alignment/gold/{stem}.dev.jsonl", gold=True) for name, stem in GOLD.items()}
    files = [data / f"alignment/pairs/{name}.dev.jsonl" for name in ("ntrex", "flores")]
    rows = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    return sets | {"long": long_link_documents([(row["ar"], row["en"]) for row in rows], seed=0)}


def embedded_sets(sets, cache, encoder):
    file = cache / f"{encoder}.pt"
    if not file.exists():
        texts = [
            ([normalise(line) or "." for line in lines], language)
            for documents in sets.values()
            for document in documents
            for lines, language in zip((document.source, document.target), document.languages, strict=True)
        ]
        sides = embed_sides(TextEncoder(ENCODERS[encoder]).for_inference(), texts)
        cache.mkdir(parents=True, exist_ok=True)
        torch.save([(side.texts, side.vectors, side.tokens, side.starts.tolist()) for side in sides], file)
    sides = (Side(*fields, np.array(starts)) for *fields, starts in torch.load(file, weights_only=True))
    weights = {name: weight * WEIGHT_OF_ENCODER[encoder] for name, weight in WEIGHT_OF_SET.items()}
    return {
        name: [GoldDocument(each, weights[name], embedded=EmbeddedPair.of(next(sides), next(sides))) for each in found]
        for name, found in sets.items()
    }


def fit(embedded, left_out=None):
    """The small encoder gives half of the documents of each large set."""
    seed_everything(0, verbose=False)
    rng = random.Random(0)
    documents = [
        document
        for encoder, sets in embedded.items()
        for name, found in sets.items()
        for document in found
        if name != left_out and (encoder == "labse" or len(found) < 4 or rng.random() < 0.5)
    ]
    task = LinkModelTask(None, start_from="scratch")
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    trainer = Trainer(accelerator="cpu", limit_val_batches=0, **task.trainer_defaults, **quiet)
    trainer.fit(task, datamodule=Embedded(documents))
    return task.model


def f1(model, documents):
    counts = [count_links(align_tokens(*each.embedded, 0.0, model), each.document.links)[0] for each in documents]
    return link_figures(np.sum(counts, 0))["vecalign_f1"]


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--cross-validate", action="store_true")
    arguments = parser.parse_args()
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    sets = dev_documents(arguments.data)
    embedded = {encoder: embedded_sets(sets, arguments.work / "encoded", encoder) for encoder in ENCODERS}
    if arguments.cross_validate:
        fitted = {name: fit(embedded, left_out=name) for name in ("textberg", "mac", "long")}
    else:
        fitted = dict.fromkeys(sets, fit(embedded))
        (arguments.work / "link_model").mkdir(exist_ok=True)
        fitted["textberg"].save(arguments.work / "link_model")
    ways = {"bundled, fitted on all": dict.fromkeys(fitted, bundled_link_model())}
    ways["fitted without that set" if arguments.cross_validate else "fitted anew on all"] = fitted
    rows = [
        {"encoder": encoder, "link model": way} | {name: f1(model, found[name]) for name, model in models.items()}
        for encoder, found in embedded.items()
        for way, models in ways.items()
    ]
    print_table("Strict F1 on the dev gold sets", rows)


if __name__ == "__main__":
    main()
