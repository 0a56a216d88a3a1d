"""Fit the `tokens` aligner's link model on the dev gold sets, as a conditional random field.

With --cross-validate, nothing is written: each corpus is scored by a model that was fitted without it.
"""

import random

import numpy as np
import torch
from harness import argument_parser, print_table
from link_examples import ENCODERS, encode_sets, example, variations
from safetensors.torch import save_file

from nearkin.alignment.features import FEATURES, SHAPES
from nearkin.alignment.link_model import WEIGHTS, LinkModel
from nearkin.alignment.search import Lattice, posteriors
from nearkin.alignment.tokens import align_tokens
from nearkin.metrics.links import count_links, link_figures

# People labelled the first two. The others are constructed, and cleaner than real text.
WEIGHT_OF_SET = {"textberg": 2.0, "mac": 1.0, "ntrex": 0.7, "egyptian": 0.4, "long": 0.7}
# The 5-layer encoder is scored but not fitted on. It is Jisr's warm start, which must not have seen the dev sets.
WEIGHT_OF_ENCODER = {"labse": 1.0, "small": 0.4}


def surrogate_loss(model, item):
    """Has the gradient of the gold's negative log-likelihood: expected counts less the gold's expected counts."""
    scores, nulls = model(item.rows), [model.null(rows)[:, 0] for rows in item.nulls]
    loss = 0
    for sign, gold in ((1, 0), (-1, 1)):
        links = np.full(item.band.start[-1] * len(SHAPES), -np.inf, np.float32)
        links[item.places] = scores.detach().numpy() + gold * item.link_penalty
        left_out = [each.detach().numpy() + gold * cost for each, cost in zip(nulls, item.null_penalties, strict=True)]
        lattice = Lattice(item.band, SHAPES, links.reshape(-1, len(SHAPES)), *left_out)
        expected, _, *gaps = posteriors(lattice, *model.gap.tolist())
        counts = [expected.links.ravel()[item.places], expected.source_nulls, expected.target_nulls, np.float32(gaps)]
        for count, score in zip(counts, [scores, *nulls, model.gap], strict=True):
            loss = loss + sign * torch.from_numpy(count) @ score
    return loss


def fit(weighted, epochs=10, decay=3.0, batch=8):
    """The strong decay is what carries the weights over to other corpora."""
    torch.manual_seed(0)
    chance, model = random.Random(0), LinkModel()
    sample = torch.cat([item.rows[item.link_penalty == 0, :FEATURES] for item, _ in weighted])
    model.mean.copy_(sample.mean(0))
    model.deviation.copy_(sample.std(0).clamp(min=0.02))
    for layer in (model.linear, model.curved[2], model.null):
        torch.nn.init.zeros_(layer.weight)
    groups = [
        {"params": [model.linear.weight, model.curved[0].weight, model.curved[2].weight], "weight_decay": decay},
        {"params": [model.linear.bias, model.curved[0].bias, model.null.weight, model.gap], "lr": 0.06},
    ]
    optimiser = torch.optim.AdamW(groups, lr=0.015, weight_decay=0.0)
    steps = epochs * -(-len(weighted) // batch)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / steps)
    for _ in range(epochs):
        order = chance.sample(weighted, len(weighted))
        for first in range(0, len(order), batch):
            optimiser.zero_grad()
            for item, weight in order[first : first + batch]:
                (surrogate_loss(model, item) * weight / 100).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 2.0)
            optimiser.step()
            schedule.step()
    return model.requires_grad_(False)


def f1(model, documents):
    counts = [count_links(align_tokens(each.sides, each.units, 0.0, model), each.links)[0] for each in documents]
    return link_figures(np.sum(counts, 0))["vecalign_f1"]


def make_examples(encoded):
    chance = random.Random(0)
    return [
        (name, example(varied), WEIGHT_OF_SET[name] * WEIGHT_OF_ENCODER[encoder])
        for encoder in WEIGHT_OF_ENCODER
        for name, documents in encoded[encoder].items()
        for document in documents
        if encoder == "labse" or len(documents) < 4 or chance.random() < 0.5
        for varied in variations(document, chance)
    ]


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--cross-validate", action="store_true")
    arguments = parser.parse_args()
    encoded = {name: encode_sets(arguments.data, arguments.work / "encoded", name) for name in ENCODERS}
    examples = make_examples(encoded)
    if arguments.cross_validate:
        models = {
            held: fit([(item, weight) for name, item, weight in examples if name != held])
            for held in ("textberg", "mac", "long")
        }
    else:
        model = fit([(item, weight) for _, item, weight in examples])
        WEIGHTS.parent.mkdir(exist_ok=True)
        save_file(model.state_dict(), WEIGHTS)
        models = dict.fromkeys(WEIGHT_OF_SET, model)
    rows = [{"encoder": key} | {name: f1(models[name], sets[name]) for name in models} for key, sets in encoded.items()]
    print_table(f"Strict F1 on dev, {'left out of' if arguments.cross_validate else 'part of'} the fit", rows)


if __name__ == "__main__":
    main()
