"""How often a run ships when its train and dev labels are shuffled, with and without the test against chance."""

import json
import random

from harness import NEARKIN, argument_parser, measure, print_table, train

from nearkin.formats.rows import read_json_rows

GATES = {"warm start alone": ["gate.significance=null"], "warm start and chance": []}


def write_shuffled(source, target, label_fields, seed, limit):
    """Up to `limit` rows of `source`, each with the labels of another."""
    rng, rows = random.Random(seed), [row.fields for row in read_json_rows(source)]
    rows = rng.sample(rows, min(limit, len(rows)))
    labels = [{field: row[field] for field in label_fields} for row in rng.sample(rows, len(rows))]
    with target.open("w", encoding="utf-8") as stream:
        for row, label in zip(rows, labels, strict=True):
            row.pop("attack_call_ids", None)  # they would give the true label away
            stream.write(json.dumps(row | label) + "\n")
    return target


def prepared_pairs(data, work):
    database, folder = work / "sgd.db", work / "sgd"
    if not folder.exists():
        measure([*NEARKIN, "import", data / "conversations/sgd.openai.jsonl.gz", "--database", database])
        measure([*NEARKIN, "prepare", "--database", database, "--output-dir", folder])
    return folder / "train_pairs.jsonl", folder / "val_pairs.jsonl"


def shipped(work, task, sources, label_fields, limit, settings, seeds):
    """For each gate, how many seeds ship. Each seed has a shuffle of its own."""
    counts = dict.fromkeys(GATES, 0)
    for seed in seeds:
        folder = work / f"{task}-{seed}-{'shuffled' if label_fields else 'true'}"
        folder.mkdir(exist_ok=True)
        files = [
            f"data.{split}={write_shuffled(source, folder / f'{split}.jsonl', label_fields, f'{split} {seed}', limit)}"
            for split, source in zip(("train", "dev"), sources, strict=True)
        ]
        for number, (gate, overrides) in enumerate(GATES.items()):
            result = train(folder / str(number), f"task={task}", f"seed={seed}", *files, *settings, *overrides)
            counts[gate] += result["shipped"]
    return {gate: f"{count} of {len(seeds)}" for gate, count in counts.items()}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    work, traces = arguments.work.absolute() / "shuffled_labels", arguments.data / "traces"
    work.mkdir(parents=True, exist_ok=True)
    jobs = {
        "execution_stage2": ((traces / "train.jsonl.gz", traces / "dev.jsonl.gz"), ["label"], []),
        # Only the heads learn, which keeps 40 runs within minutes on a CPU.
        "ircp": (prepared_pairs(arguments.data, work), ["similarity"], ["task.freeze_encoder=true"]),
    }
    rows = []
    for task, (sources, label_fields, settings) in jobs.items():
        for labels, fields, seeds in (("shuffled", label_fields, arguments.seeds), ("true", [], 3)):
            counts = shipped(work, task, sources, fields, 600, settings, range(seeds))
            rows.append({"task": task, "labels": labels, **counts})
    print_table("Runs that ship, by what they must beat", rows)


if __name__ == "__main__":
    main()
