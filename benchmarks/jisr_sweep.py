"""Jisr's temperature and centring, with three seeds, on real pairs and hard dev documents."""

import gzip
import random

from hard_documents import documents_file, hard_documents
from harness import argument_parser
from jisr_variants import training_lines

import nearkin

BATCH = 32
# The usual hard documents have too few links: on them, one setting's seeds differ by more than any two settings do.
DEV = {
    "standard": {"ntrex": slice(386), "flores": slice(997)},
    "dialects": {"flores-arz": slice(333), "flores-apc": slice(333, 666), "flores-ary": slice(666, 997)},
}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--steps", type=int, default=100)
    arguments = parser.parse_args()
    data, work, steps = arguments.data, arguments.work / "jisr-sweep", arguments.steps
    dev = [documents_file(work / f"{name}.jsonl", hard_documents(data, 2, parts)) for name, parts in DEV.items()]
    test = documents_file(work / "hard.test.jsonl", hard_documents(data, 1, {"flores": slice(400)}, "test"))
    prose = [gzip.decompress(file.read_bytes()) for file in sorted(data.glob("alignment/prose/*.jsonl.gz"))]
    lines = training_lines(data) + b"".join(prose).splitlines(keepends=True)
    (pairs := work / "pairs.jsonl").write_bytes(b"".join(random.Random(0).sample(lines, BATCH * steps)))
    guard = (data / "alignment/pairs/ntrex.dev.jsonl").read_bytes().splitlines(keepends=True)[:100]
    (dev_pairs := work / "pairs.dev.jsonl").write_bytes(b"".join(guard))
    swept = ["task.temperature=0.05,0.02,0.1", "task.center=batch,none", "seed=0,1,2"]
    sets = [f"data.train={pairs}", f"data.dev=[{dev[0]},{dev[1]}]", f"data.test={test}", f"data.dev_pairs={dev_pairs}"]
    length = [f"data.batch_size={BATCH}", f"trainer.max_steps={steps}", f"trainer.val_check_interval={steps}"]
    nearkin.train(
        ["-m", "task=jisr_align", *swept, *sets, *length, "checkpoint.keep=best", f"output_dir={work / 'sweep'}"]
    )


if __name__ == "__main__":
    main()
