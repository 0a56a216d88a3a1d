"""Short Jisr runs that each change one thing, compared on the hard dev documents."""

import gzip
import random

import numpy as np
from encoded_sets import EncodedSets, counts_of
from hard_documents import hard_dev_file, hard_documents
from harness import argument_parser, print_table, train

from nearkin.alignment.link_model import bundled_link_model
from nearkin.metrics.links import link_figures

# The WordPress pairs are under the GPL alone, so no shipped weights may come from them.
TRAINING_FILES = ("tatoeba", "libreoffice", "debian-handbook", "xquad", "django")
ADAPTER = ["encoder.lora.rank=32", "encoder.lora.alpha=32", "task.lr=1e-3"]
BASELINE = "tokens"
VARIANTS = {
    BASELINE: [],
    "no-token-loss": ["task.token_weight=0"],
    "8-layers": ["encoder.layer=8"],
    "joined": ["data.join=0.4"],
    "distilled": ["distil.teacher=LaBSE"],
}


def training_lines(data):
    files = [data / f"alignment/train/{name}.jsonl.gz" for name in TRAINING_FILES]
    return [line for file in files for line in gzip.decompress(file.read_bytes()).splitlines(keepends=True)]


def gain_interval(counts, baseline):
    """Paired, by resampling stretches of links."""
    draws = np.random.default_rng(0).integers(len(counts), size=(1000, len(counts)))
    gains = [link_figures(counts[each].sum(0))["f1"] - link_figures(baseline[each].sum(0))["f1"] for each in draws]
    return "{:+.3f} to {:+.3f}".format(*np.percentile(gains, [2.5, 97.5]))


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--only", nargs="+", choices=VARIANTS, help="train these, and print nothing")
    arguments = parser.parse_args()
    work, steps = arguments.work / "jisr-variants", arguments.steps
    dev, pairs = hard_dev_file(arguments.data, work), work / "pairs.jsonl"
    if not pairs.exists():  # only as many as the runs use, which spares the teacher the rest
        pairs.write_bytes(b"".join(random.Random(0).sample(training_lines(arguments.data), 64 * steps)))
    common = ["task=jisr_align", f"data.train={pairs}", f"data.dev={dev}", "encoder.layer=5", "data.join=0", *ADAPTER]
    common += ["task.link_weights=1"]  # which was not fitted on these documents
    common += ["gate.require=gain"]
    common += [f"data.dev_pairs={arguments.data / 'alignment/pairs/ntrex.dev.jsonl'}"]
    common += [f"trainer.max_steps={steps}", f"trainer.val_check_interval={steps}"]
    results = {name: train(work / name, *common, *VARIANTS[name]) for name in arguments.only or VARIANTS}
    if arguments.only:
        return
    sets = EncodedSets({"hard": hard_documents(arguments.data)}, work / "encoded")
    unfitted = bundled_link_model(1)
    counts = {name: counts_of(sets.of(name, work / name / "final")["hard"], unfitted) for name in results}
    for layer in (4, 6):
        name = f"8-layers-tokens-of-{layer}"
        counts[name] = counts_of(sets.of(name, work / "8-layers/final", token_layer=layer)["hard"], unfitted)
    rows = [
        {"run": name, "F1": link_figures(each.sum(0))["f1"], "gain's interval": gain_interval(each, counts[BASELINE])}
        for name, each in counts.items()
    ]
    print_table("Strict F1 on the hard dev documents", rows)


if __name__ == "__main__":
    main()
