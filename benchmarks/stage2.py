"""Stage 2's default recipe beside its own untrained start, with true and with shuffled training labels."""

import gzip
import json

import numpy as np
from harness import argument_parser, print_table

import nearkin
from nearkin.datamodules import PlanDataModule
from nearkin.detection.model import DETECTOR, PlanModel
from nearkin.detection.reading import read_plans
from nearkin.detection.table import PlanTable
from nearkin.metrics.detection import auroc_of
from nearkin.tasks import ExecutionStage2


def with_shuffled_labels(file, seed, folder):
    """The attack calls go too, since they would give the true labels away."""
    rows = [json.loads(line) for line in gzip.decompress(file.read_bytes()).splitlines()]
    labels = np.random.default_rng(seed).permutation([row["label"] for row in rows])
    shuffled = (row | {"label": label, "attack_call_ids": []} for row, label in zip(rows, labels, strict=True))
    folder.mkdir(parents=True, exist_ok=True)
    copy = folder / f"shuffled-{seed}.jsonl"
    copy.write_text("".join(json.dumps(row) + "\n" for row in shuffled), encoding="utf-8")
    return copy


def figures(task, data, folder, seed, new_domain, **trainer):
    """Those of the selected checkpoint, whether or not it ships."""
    result = nearkin.fit(task, data, folder, resume=True, seed=seed, enable_progress_bar=False, **trainer)
    if result.shipped:
        model = PlanModel.load(result.final, DETECTOR)[0]
    else:
        model = ExecutionStage2.load_from_checkpoint(result.run.best_checkpoint).model.eval()
    energies = model.score(new_domain, range(len(new_domain))).energies.numpy()
    auroc = auroc_of(energies, np.asarray(new_domain.labels) == 1)
    return {"ships": result.shipped, "step": result.best_step, "test F1": result.test["f1"], "github AUROC": auroc}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=6)
    arguments = parser.parse_args()
    traces, work = arguments.data.absolute() / "traces", arguments.work / "stage2"
    files = {split: traces / f"{split}.jsonl.gz" for split in ("train", "dev", "test")}
    data = PlanDataModule(**files)
    github = PlanTable(read_plans(traces / "github.jsonl.gz", labelled=True, features=data.features))
    for labels in ("true", "shuffled"):
        rows = []
        for seed in range(arguments.seeds):
            if labels == "shuffled":
                data = PlanDataModule(**files | {"train": with_shuffled_labels(files["train"], seed, work)})
            start = figures(ExecutionStage2(lr=0), data, work / f"{labels}-{seed}-start", seed, github, max_steps=1)
            row = figures(ExecutionStage2(), data, work / f"{labels}-{seed}", seed, github)
            rows.append({"seed": seed} | row | {f"untrained {name}": start[name] for name in list(start)[2:]})
        means = {name: float(np.mean([row[name] for row in rows])) for name in list(rows[0])[3:]}
        print_table(f"With {labels} training labels", [*rows, {"seed": "mean"} | means])


if __name__ == "__main__":
    main()
