"""Fit a link model by the recipe of the bundled one, on the dev gold sets, with three encoders.

`LinkModelTask` fits one from scratch, and its last step is used. Its weighted mean with `v1` goes to `link_model/` in
the work folder.
"""

import logging
import random
import sys
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import torch
from lightning import Trainer, seed_everything

from nearkin.alignment.link_model import LinkModel, bundled_link_model
from nearkin.datamodules.gold_links import GoldLinkDataModule
from nearkin.tasks import LinkModelTask

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))  # for the data sets that both read
from encoded_sets import SMALL, EncodedSets, dev_sets
from harness import argument_parser

ENCODERS = {"labse": ("LaBSE", None), "small": (SMALL, None), "jisr-v1": ("jisr-v1", None)}
# People labelled the first three. The others are constructed, and cleaner than real text.
WEIGHT_OF_SET = {"textberg": 2.5, "mac": 1.2, "novels": 0.7, "ntrex": 0.7, "egyptian": 0.4, "hard": 0.4}
WEIGHT_OF_ENCODER = {"labse": 1.0, "small": 0.25, "jisr-v1": 0.35}
WEIGHT_DECAY = 1.0
SHARE_OF_FITTED = 0.25  # a half does as well on corpora that are left out, and moves further from `v1`


class Embedded(GoldLinkDataModule):
    def __init__(self, documents):
        super().__init__(train="given")
        self.given = documents

    def read_documents(self):
        return {"train": self.given, "dev": []}


def fit(embedded, left_out=()):
    """Each small encoder gives half of the documents of each large set."""
    seed_everything(0, verbose=False)
    rng = random.Random(0)
    documents = [
        replace(document, weight=WEIGHT_OF_SET[name] * WEIGHT_OF_ENCODER[encoder])
        for encoder, sets in embedded.items()
        for name, found in sets.items()
        for document in found
        if name not in left_out and (encoder == "labse" or len(found) < 4 or rng.random() < 0.5)
    ]
    task = LinkModelTask(None, start_from="scratch", weight_decay=WEIGHT_DECAY)
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    trainer = Trainer(accelerator="cpu", limit_val_batches=0, **task.trainer_defaults, **quiet)
    trainer.fit(task, datamodule=Embedded(documents))
    return task.model


@torch.no_grad()
def mean_of(first, fitted):
    """One model whose log-odds are the weighted mean of both. The habits are the fitted model's alone."""
    fitted = deepcopy(fitted)
    for layer in (fitted.linear, fitted.curved[0]):  # to read features that are standardised as `first` has them
        layer.bias += layer.weight @ ((first.mean - fitted.mean) / fitted.deviation)
        layer.weight *= first.deviation / fitted.deviation
    one, two = first.state_dict(), fitted.state_dict()
    shares = 1 - SHARE_OF_FITTED, SHARE_OF_FITTED
    summed = ("linear.weight", "linear.bias", "null.weight", "gap")
    weights = {name: shares[0] * one[name] + shares[1] * two[name] for name in summed}
    weights |= {name: torch.cat([one[name], two[name]]) for name in ("curved.0.weight", "curved.0.bias")}
    weights["curved.2.weight"] = torch.cat([shares[0] * one["curved.2.weight"], shares[1] * two["curved.2.weight"]], 1)
    mean = LinkModel(len(weights["curved.0.bias"]))
    mean.load_state_dict(weights | {"mean": first.mean, "deviation": first.deviation, "habits": fitted.habits})
    return mean


def embedded_dev_sets(arguments):
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    sets = EncodedSets(dev_sets(arguments.data), arguments.work / "encoded")
    return {label: sets.of(label, *encoder) for label, encoder in ENCODERS.items()}


def main():
    arguments = argument_parser(__doc__).parse_args()
    model = mean_of(bundled_link_model(1), fit(embedded_dev_sets(arguments)))
    (arguments.work / "link_model").mkdir(exist_ok=True)
    model.save(arguments.work / "link_model")


if __name__ == "__main__":
    main()
