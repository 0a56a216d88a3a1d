"""Train the bundled `jisr` encoder, and put it in the package."""

import sys
from pathlib import Path

import torch
from torch import nn

from nearkin.defaults import defaults_of
from nearkin.encoders import TextEncoder
from nearkin.encoders.text import bundled
from nearkin.encoders.text.backbones import keep_layers, layer_count, used_weights
from nearkin.storage.manifest import write_json
from nearkin.storage.weights import checksum_of, save_weights

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))  # for the data sets that both read
from encoded_sets import SMALL
from hard_documents import hard_dev_file
from harness import argument_parser, train
from jisr_variants import training_lines

RANK = defaults_of("experiment/jisr_distilled", "encoder")["lora"]["rank"]


@torch.no_grad()
def save_adapter(trained, base, name_of_base, rank, means, folder):
    """Store how the linear layers of two backbones differ. Nothing is lost if LoRA of this rank made the difference.

    `base` is cut to the layers of `trained`.
    """
    factors = {}
    for name, layer in trained.named_modules():
        if isinstance(layer, nn.Linear) and (change := layer.weight - base.get_submodule(name).weight).any():
            left, strengths, right = torch.linalg.svd(change, full_matrices=False)
            roots = strengths[:rank].sqrt()
            factors[f"{name}.up"] = (left[:, :rank] * roots).half()
            factors[f"{name}.down"] = (roots[:, None] * right[:rank]).half()
    save_weights(factors, folder / bundled.adapter_file(1).name)
    save_weights(means, folder / bundled.means_file(1).name)
    keep_layers(base, layer_count(trained))
    checksum = checksum_of(used_weights(base))
    write_json(
        folder / bundled.SETTINGS, {"base": name_of_base, "layers": layer_count(trained), "base_checksum": checksum}
    )


def main():
    arguments = argument_parser(__doc__).parse_args()
    work = arguments.work / "jisr"
    dev, pairs = hard_dev_file(arguments.data, work), work / "pairs.jsonl"
    pairs.write_bytes(b"".join(training_lines(arguments.data)))
    dev_pairs = arguments.data / "alignment/pairs/ntrex.dev.jsonl"
    print(
        train(
            work / "run",
            "experiment=jisr_distilled",
            f"data.train={pairs}",
            f"data.dev={dev}",
            f"data.dev_pairs={dev_pairs}",
        )["verdict"]
    )
    trained, base = TextEncoder.load(work / "run/final"), TextEncoder.load(SMALL)
    bundled.FOLDER.mkdir(exist_ok=True)
    save_adapter(trained.backbone, base.backbone, base.name, RANK, trained.means, bundled.FOLDER)


if __name__ == "__main__":
    main()
