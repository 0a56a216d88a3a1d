"""Train an adapter of the bundled `jisr` encoder, and put it in the package. The second starts from the first."""

import gzip
import random
import sys
from pathlib import Path
from statistics import fmean

import torch
from free_translation import FreeJisr, FreePairs
from torch import nn

import nearkin
from nearkin.defaults import defaults_of
from nearkin.encoders import TextEncoder
from nearkin.encoders.text import bundled
from nearkin.encoders.text.backbones import keep_layers, used_weights
from nearkin.encoders.text.lora import merged
from nearkin.storage.manifest import write_json
from nearkin.storage.weights import checksum_of, read_checkpoint, save_weights
from nearkin.tasks.jisr import fit_means

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))  # for the data sets that both read
from encoded_sets import SMALL, dev_sets, encode_sets, f1_of
from hard_documents import documents_file, hard_dev_file, standard_documents
from harness import argument_parser, print_table, train
from jisr_variants import training_lines

RANKS = {1: defaults_of("experiment/jisr_distilled", "encoder")["lora"]["rank"], 2: 24}
# The study notes are half of the prose, and may be drafted by a machine, so people's standard Arabic is read twice.
PASSES = {"aquifer-notes": 1, "seed-arz": 1, "seed-ary": 1, "seed-near-msa": 2, "mt-geneval": 2}
NEIGHBOURS = 4
SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)


@torch.no_grad()
def low_rank_change(trained, base, rank):
    """How the linear layers of two backbones differ. Nothing is lost if LoRA of this rank made the difference."""
    factors = {}
    for name, layer in trained.named_modules():
        if isinstance(layer, nn.Linear) and (change := layer.weight - base.get_submodule(name).weight).any():
            left, strengths, right = torch.linalg.svd(change, full_matrices=False)
            roots = strengths[:rank].sqrt()
            factors[f"{name}.up"] = (left[:, :rank] * roots).half()
            factors[f"{name}.down"] = (roots[:, None] * right[:rank]).half()
    return factors


def train_on_short_pairs(data, work):
    dev, pairs = hard_dev_file(data, work), work / "pairs.jsonl"
    pairs.write_bytes(b"".join(training_lines(data)))
    sets = [f"data.train={pairs}", f"data.dev={dev}", f"data.dev_pairs={data / 'alignment/pairs/ntrex.dev.jsonl'}"]
    if not (result := train(work / "run", "experiment=jisr_distilled", *sets))["shipped"]:
        raise SystemExit(result["verdict"])
    return TextEncoder.load(work / "run/final")


def prose_in_passages(data):
    """Shuffled runs of neighbouring lines. Tatoeba is there for dialogue, which no other file has."""

    def lines_of(name):
        return gzip.decompress((data / f"alignment/{name}.jsonl.gz").read_bytes()).splitlines(keepends=True)

    rng = random.Random(0)
    texts = [rng.sample(dialogue := lines_of("train/tatoeba"), len(dialogue))]
    for name, passes in PASSES.items():
        lines = lines_of(f"prose/{name}")
        if name == "mt-geneval":  # a sentence's feminine version lies beside its masculine one, and is no negative
            lines = lines[::2] + lines[1::2]
        texts += [lines] * passes
    passages = [
        b"".join(text[first : first + NEIGHBOURS]) for text in texts for first in range(0, len(text), NEIGHBOURS)
    ]
    return b"".join(rng.sample(passages, len(passages)))


def train_on_prose(data, work):
    dev = [hard_dev_file(data, work), documents_file(work / "standard.dev.jsonl", standard_documents(data))]
    (pairs := work / "pairs.jsonl").write_bytes(prose_in_passages(data))
    torch.manual_seed(0)
    encoder = TextEncoder("jisr-v1", max_length=128, dropout=0.0, lora={"rank": RANKS[2], "alpha": RANKS[2] / 2})
    task = FreeJisr(0.05, learn_temperature=False, center="batch", encoder=encoder, lr=8e-4, warmup=20)
    prose = FreePairs(pairs, dev, dev_pairs=data / "alignment/pairs/ntrex.dev.jsonl", batch_size=32)
    run = nearkin.fit(task, prose, work / "run", resume=True, max_epochs=1, val_check_interval=0.25).run
    task.load_state_dict(read_checkpoint(run.last_checkpoint)["state_dict"], strict=False)
    with merged(encoder):
        chosen = best_blend(encoder.backbone.state_dict(), data)
    prose.load_once()
    fit_means(chosen, [prose], with_layer=False)
    return chosen


def blend(trained, share):
    """The first version, moved this share of the way to the trained weights."""
    encoder = TextEncoder.load("jisr-v1")
    for name, weight in encoder.backbone.state_dict().items():
        weight.lerp_(trained[name].to(weight.device), share)
    return encoder


def best_blend(trained, data):
    """A blend keeps more of the languages and dialects that training neglects (Wortsman et al., 2022)."""
    sets, rows = dev_sets(data) | {"standard": standard_documents(data)}, []
    for share in SHARES:
        encoded = encode_sets(blend(trained, share).for_inference(), sets)
        figures = {name: f1_of(documents) for name, documents in encoded.items()}
        rows.append({"share": share, "mean": fmean(figures.values())} | figures)
    print_table("Strict F1 on the dev sets", rows)
    if not (share := max(rows, key=lambda row: row["mean"])["share"]):
        raise SystemExit("No blend beats the first version on the dev sets.")
    return blend(trained, share)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--version", type=int, choices=RANKS, default=max(RANKS))
    arguments = parser.parse_args()
    version, work = arguments.version, arguments.work / f"jisr-{arguments.version}"
    trained = (train_on_short_pairs if version == 1 else train_on_prose)(arguments.data, work)
    base = TextEncoder.load(SMALL if version == 1 else "jisr-v1")
    save_weights(low_rank_change(trained.backbone, base.backbone, RANKS[version]), bundled.adapter_file(version))
    save_weights(trained.means, bundled.means_file(version))
    if version == 1:
        keep_layers(base.backbone, trained.layers)
        checksum = checksum_of(used_weights(base.backbone))
        write_json(
            bundled.FOLDER / bundled.SETTINGS, {"base": base.name, "layers": trained.layers, "base_checksum": checksum}
        )


if __name__ == "__main__":
    main()
