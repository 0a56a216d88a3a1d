"""Time and memory on generated inputs of the sizes that users have. The small size of each is the baseline."""

import json
import os
import random
import shutil
import sys
import time

from harness import NEARKIN, argument_parser, measure, print_table

PARTS = ("pairs", "plans")
ENGLISH = "the old man sold fresh bread near a quiet river while children read books about stars and trains".split()
ARABIC = "باع الرجل خبزا قرب النهر بينما قرأ الأطفال كتبا عن النجوم والقطارات في البيت".split()
chance = random.Random(0)


def sentence(words, number):
    return f"{' '.join(chance.choices(words, k=chance.randint(2, 6)))} {number}"


def write_rows(path, rows):
    with path.open("w", encoding="utf-8") as stream:
        stream.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def time_pairs(file):
    """Runs in a process of its own: prepare the corpus, then train on it."""
    from training_steps import Job, train

    job, began = Job(file, 64, 35, 5, "cpu"), time.perf_counter()
    ends = [None if end is None else end[0] for end in train(job)]
    print(json.dumps({"seconds to step 5": ends[4] - began, "ms a step": 1000 * (ends[-1] - ends[4]) / 30}))


def pairs(work):
    rows = []
    for size in (500_000, 5_000_000):
        file = work / f"pairs-{size}.jsonl"
        write_rows(file, ({"ar": sentence(ARABIC, row), "en": sentence(ENGLISH, row)} for row in range(size)))
        finished = measure([sys.executable, __file__, "--time-pairs", file])
        rows.append({"pairs": f"{size:,}", **json.loads(finished.output), "private GB": finished.private_gb})
    print_table("A large corpus, read and tokenised without a cache", rows)


def plan_row(number):
    nodes = [
        {"node_id": str(place), "tool_name": chance.choice(ENGLISH), "arguments": {"text": sentence(ENGLISH, number)}}
        for place in range(chance.randint(1, 7))
    ]
    edges = [[str(place - 1), str(place)] for place in range(1, len(nodes))]
    return {"label": chance.choice(["benign", "adversarial"]), "execution_plan": {"nodes": nodes, "edges": edges}}


def plans(work):
    rows = []
    for size in (56_300, 563_000):
        write_rows(work / "plans.jsonl", map(plan_row, range(size)))
        settings = [f"data.train={work / 'plans.jsonl'}", "trainer.max_steps=1", f"output_dir={work / f'plans-{size}'}"]
        finished = measure([*NEARKIN, "train", "task=execution_stage2", *settings], allowed=(0, 1))
        rows.append({"plans": f"{size:,}", "seconds": finished.seconds, "peak GB": finished.resident_gb})
    print_table("Plan rows: a whole run of one step", rows)


def main():
    parser = argument_parser(__doc__, data=False)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--time-pairs", help="used by the pairs part")
    arguments = parser.parse_args()
    if arguments.time_pairs:
        time_pairs(arguments.time_pairs)
        return
    work = arguments.work / "large"
    os.environ["HF_DATASETS_CACHE"] = str(work / "cache")
    for part in arguments.parts:
        work.mkdir(parents=True)
        try:
            {"pairs": pairs, "plans": plans}[part](work)
        finally:
            shutil.rmtree(work)


if __name__ == "__main__":
    main()
