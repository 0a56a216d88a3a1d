"""How often the gate ships a run on shuffled pairs or labels, and whether it ships a small real gain."""

import json
import random

from harness import NEARKIN, argument_parser, measure, print_table, train

from nearkin import RunFolder
from nearkin.formats.rows import read_json_rows

TRUE_SEEDS = 3


def write_shuffled(sources, target, fields, seed, limit):
    """Up to `limit` rows of `sources`, each with the `fields` of another."""
    rng, rows = random.Random(seed), [row.fields for source in sources for row in read_json_rows(source)]
    rows = rng.sample(rows, min(limit, len(rows)))
    dealt = [{field: row[field] for field in fields} for row in rng.sample(rows, len(rows))]
    with target.open("w", encoding="utf-8") as stream:
        for row, other in zip(rows, dealt, strict=True):
            if fields:
                row.pop("attack_call_ids", None)  # they would give the true label away
            stream.write(json.dumps(row | other) + "\n")
    return target


def prepared_pairs(data, work):
    database, folder = work / "sgd.db", work / "sgd"
    if not folder.exists():
        measure([*NEARKIN, "import", data / "conversations/sgd.openai.jsonl.gz", "--database", database])
        measure([*NEARKIN, "prepare", "--database", database, "--output-dir", folder])
    return {"train": [folder / "train_pairs.jsonl"], "dev": [folder / "val_pairs.jsonl"]}


def has_any_gain(run):
    """What a gate without any test would ship: a checkpoint above the warm start, with no fall of P@1."""
    metric = f"dev/{run.result()['metric']}"
    start, *later = (row for row in run.metrics() if metric in row)
    return any(row[metric] > start[metric] and row.get("dev/p_at_1", 0) >= start.get("dev/p_at_1", 0) for row in later)


def shipped(work, task, sources, field, shuffled, limit, settings, seeds):
    """Each seed draws its own rows, and shuffles `field` in the splits that `shuffled` names."""
    runs = []
    for seed in range(seeds):
        folder = work / f"{task}-{'-'.join(shuffled) or 'true'}-{seed}"
        folder.mkdir(exist_ok=True)
        files = {
            split: write_shuffled(
                files, folder / f"{split}.jsonl", [field] * (split in shuffled), f"{split} {seed}", limit
            )
            for split, files in sources.items()
        }
        train(
            folder / "run",
            f"task={task}",
            f"seed={seed}",
            *(f"data.{split}={file}" for split, file in files.items()),
            *settings,
        )
        runs.append(RunFolder(folder / "run"))
    return {
        "task": task,
        "shuffled": " and ".join(shuffled) or "nothing",
        "any gain": f"{sum(map(has_any_gain, runs))} of {seeds}",
        "the default gate": f"{sum(run.result()['shipped'] for run in runs)} of {seeds}",
    }


def small_real_gain(alignment, work):
    """Four layers gain less on these dev documents than F1's interval can show."""
    pairs = work / "p100.jsonl"
    pairs.write_bytes(b"".join((alignment / "pairs/ntrex.dev.jsonl").read_bytes().splitlines(keepends=True)[:100]))
    settings = ["task=jisr_align", f"data.train={alignment / 'train'}", f"data.dev_pairs={pairs}", "encoder.layer=4"]
    settings += [f"data.dev={alignment / 'gold/flores-arz-ar-en.dev.jsonl'}", "seed=1"]
    return train(work / "small-real-gain", *settings, "trainer.max_steps=60", "trainer.val_check_interval=30")[
        "verdict"
    ]


def main():
    tasks = ["jisr_align", "execution_stage2", "ircp"]
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--tasks", nargs="+", choices=tasks, default=tasks)
    arguments = parser.parse_args()
    data, work, rows = arguments.data.absolute(), arguments.work.absolute() / "shuffled_labels", []
    work.mkdir(parents=True, exist_ok=True)

    def count(task, sources, field, ways, limit, settings=()):
        for shuffled in ways:
            seeds = arguments.seeds if shuffled else TRUE_SEEDS
            rows.append(shipped(work, task, sources, field, shuffled, limit, settings, seeds))

    if "jisr_align" in arguments.tasks:
        alignment = data / "alignment"
        # At a higher rate, two layers do learn to align from shuffled pairs, since that spreads their vectors out.
        settings = ["encoder.layer=2", "task.lr=1e-5", "data.batch_size=32", "trainer.max_steps=60"]
        settings += ["trainer.val_check_interval=20", f"data.dev={alignment / 'gold/ntrex-ar-en.dev.jsonl'}"]
        settings += [f"data.dev_pairs={alignment / 'pairs/ntrex.dev.jsonl'}"]
        count("jisr_align", {"train": sorted(alignment.glob("train/*.gz"))}, "en", [["train"], []], 1000, settings)
        print(f"A small real gain: {small_real_gain(alignment, work)}")
    if "execution_stage2" in arguments.tasks:
        traces = {split: [data / f"traces/{split}.jsonl.gz"] for split in ("train", "dev")}
        count("execution_stage2", traces, "label", [["train", "dev"], ["train"], []], 600)
    if "ircp" in arguments.tasks:  # only the heads learn, which keeps the runs within minutes on a CPU
        ways = [["train", "dev"], []]
        count("ircp", prepared_pairs(data, work), "similarity", ways, 600, ["task.freeze_encoder=true"])
    print_table("Runs that ship", rows)


if __name__ == "__main__":
    main()
