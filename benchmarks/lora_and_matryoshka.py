"""Train Jisr in full, with LoRA and with Matryoshka, on the same batches, and score each on the test sets."""

import json
import shutil

import numpy as np
from harness import NEARKIN, argument_parser, measure, print_table
from jisr import FLORES, alignment_f1, data_overrides, flores_sides, precision_at_one

from nearkin.encoders.text import TextEncoder

SIZES = (384, 192, 96, 48)
RUNS = {
    "full": [],
    "LoRA": ["encoder.lora.rank=16", "task.lr=1e-3"],
    "Matryoshka": [f"matryoshka.sizes={list(SIZES[1:])}"],
}


def measured_run(folder, overrides):
    """The run's result, with its wall time and peak memory. Only a whole run is reused, since both count its start."""
    record = folder.with_suffix(".json")
    if not record.exists():
        shutil.rmtree(folder, ignore_errors=True)
        finished = measure([*NEARKIN, "train", *overrides, f"output_dir={folder}"])
        record.write_text(json.dumps({"minutes": finished.seconds / 60, "peak GB": finished.resident_gb}))
    checkpoint = {"last.ckpt MB": (folder / "checkpoints/last.ckpt").stat().st_size // 10**6}
    return json.loads((folder / "result.json").read_text()), json.loads(record.read_text()) | checkpoint


def by_size(name, encoder, data):
    sides, rows, whole = flores_sides(encoder.encode, data), [], None
    for size in SIZES:
        found = {variety: precision_at_one(*(side[:, :size] for side in sides[variety])) for variety in FLORES}
        mean = float(np.mean(list(found.values())))
        whole = whole or mean
        rows.append({"model": name, "size": size, **found, "mean": mean, "kept": f"{mean / whole:.1%}"})
    return rows


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--epochs", type=float, default=0.5)
    arguments = parser.parse_args()
    common, costs, sizes = [*data_overrides(arguments.data), f"trainer.max_epochs={arguments.epochs}"], [], []
    for name, overrides in RUNS.items():
        folder = arguments.work / "lora-and-matryoshka" / name
        result, cost = measured_run(folder, [*common, *overrides])
        encoder = TextEncoder.load(folder / "final").for_inference()
        dev = {"dev before": result["warm_start"], "dev after": result["best"]}
        costs.append({"model": name, **dev, **alignment_f1(encoder, arguments.data), **cost})
        sizes += by_size(name, encoder, arguments.data)
    print_table("Alignment on the test sets, and the cost of the whole run", costs)
    print_table("P@1 on FLORES test, with the vectors cut to each size", sizes)


if __name__ == "__main__":
    main()
