"""The CPU time and peak memory of every command and Python entry point, on a small input and a large one."""

import gzip
import json
import shlex
import shutil
import statistics
import sys
from itertools import islice

import torch
from harness import NEARKIN, argument_parser, measure, print_table
from sentence_transformers import SentenceTransformer
from spoilt_pairs import read_pairs

from nearkin.alignment.gold_sets import construct_documents
from nearkin.encoders.text.quick import QuickEncoder
from nearkin.formats.documents.writers import write_jsonl
from nearkin.samples import SAMPLES

PARTS = ("start", "book", "vectors", "commands", "python")
IMPORT_TORCH = [sys.executable, "-c", "import torch"]
SIDES = "--src-lang ar --tgt-lang en"
ALIGN = f"align ar.txt en.txt {SIDES}"
SEARCH = "search 'a hotel with free parking' --database chats.db"
TEN_STEPS = "trainer.max_steps=10 trainer.val_check_interval=10 gate.require=gain"
# In the order in which they need each other's files.
COMMANDS = {
    "split": "split ar.txt --lang ar",
    "align": f"{ALIGN} --model jisr -o aligned.jsonl",
    "evaluate align": "evaluate align gold.jsonl --model jisr",
    "mine": f"mine ar.txt en.txt {SIDES} --model jisr --cache vectors",
    "filter": "filter pairs.tsv --model jisr -o kept.tsv --rejected rejected.tsv",
    "convert, to Parquet": "convert aligned.jsonl -o corpus.parquet",
    "convert, to the review page": "convert aligned.jsonl -o review.html",
    "score": "score traces.jsonl",
    "evaluate score": "evaluate score traces.jsonl",
    "calibrate": "calibrate benign.jsonl --fpr 0.1 -o calibrated",
    "import": "import chats.jsonl --database chats.db",
    "search": SEARCH,
    "search --mode keyword": f"{SEARCH} --mode keyword",
    "show": "show {conversation} --database chats.db",
    "prepare": "prepare --database chats.db --output-dir prepared",
    "embed": "embed --database chats.db --model all-MiniLM-L6-v2 -o messages.parquet",
    "flows": "flows --database chats.db --model all-MiniLM-L6-v2 --states 8 -o flows.html",
    "evaluate ircp": "evaluate ircp chats.db --model all-MiniLM-L6-v2",
    "train task=jisr_align": f"train task=jisr_align data.train=pairs.tsv {TEN_STEPS} output_dir=jisr-run",
    "train task=ircp": f"train task=ircp data.database=chats.db {TEN_STEPS} output_dir=ircp-run",
    "train task=execution_stage2": f"train task=execution_stage2 data.train=traces.jsonl {TEN_STEPS} output_dir=run",
    "evaluate run": "evaluate run run --model warm-start",
    "compare": "compare run run",
    "export": "export jisr-run/checkpoints/last.ckpt -o exported",
}
PRELUDE = """
import json, nearkin
ar, en, pairs, traces = ([*map(str.strip, open(f))] for f in ("ar.txt", "en.txt", "pairs.tsv", "traces.jsonl"))
pairs, traces = [pair.split("\\t") for pair in pairs[1:]], [json.loads(trace)["messages"] for trace in traces]
"""
PROGRAMS = {
    "read_sentences": "from nearkin.corpus import read_sentences; read_sentences('ar.txt', 'ar')",
    "Aligner.align": "nearkin.Aligner.load('jisr').align(ar, en)",
    "mine": "from nearkin.corpus import mine; mine(ar, en, model='jisr', cache='python-vectors')",
    "PairFilter.judge": "from nearkin.corpus import PairFilter; list(PairFilter.load('jisr').judge(pairs))",
    "Detector.score": "list(map(nearkin.Detector.load().score, traces))",
    "Detector.guard": "detector = nearkin.Detector.load()\nfor run in traces: list(map(detector.guard().add, run))",
    "SentenceTransformerICP.load, encode": "nearkin.SentenceTransformerICP.load('all-MiniLM-L6-v2').encode(en)",
    "The same with for_inference": "nearkin.SentenceTransformerICP.for_inference('all-MiniLM-L6-v2').encode(en)",
    "TextEncoder.load, encode": "from nearkin.encoders import TextEncoder; TextEncoder.load('jisr').encode(en)",
    "nearkin.fit": "from nearkin import datamodules, tasks\n"
    "nearkin.fit(tasks.ExecutionStage2(), datamodules.PlanDataModule(train='traces.jsonl'), 'fit', max_steps=10)",
    "nearkin.train": "nearkin.train(['task=execution_stage2', 'data.train=traces.jsonl', 'trainer.max_steps=10'])",
}


def lay_out(data, work):
    """The same file names in both folders. The small inputs are the bundled samples."""
    small, large = work / "small", work / "large"
    shutil.rmtree(work, ignore_errors=True)
    small.mkdir(parents=True)
    large.mkdir()
    samples = {"ar.txt": "story.ar.txt", "en.txt": "story.en.txt", "gold.jsonl": "dev_documents.jsonl"}
    samples |= {"pairs.tsv": "pairs.tsv", "traces.jsonl": "traces.jsonl", "chats.jsonl": "conversations.jsonl"}
    for name, sample in samples.items():
        shutil.copy(SAMPLES / sample, small / name)
    pairs = [tuple(" ".join(text.split()) for text in pair) for pair in read_pairs(data, "tico19", "test")]
    (book,) = construct_documents(pairs, ("ar", "en"), 0, pairs_each=len(pairs))
    tables = {"ar.txt": book.source, "en.txt": book.target, "pairs.tsv": ["ar\ten", *map("\t".join, pairs)]}
    for name, lines in tables.items():
        (large / name).write_text("\n".join(lines) + "\n", "utf-8")
    with (large / "gold.jsonl").open("w", encoding="utf-8") as stream:
        write_jsonl([book], stream)
    packed = {"traces.jsonl": "traces/github.jsonl.gz", "chats.jsonl": "conversations/multiwoz.dev.openai.jsonl.gz"}
    for name, file in packed.items():
        (large / name).write_bytes(gzip.decompress((data / file).read_bytes()))
    for folder in (small, large):
        with (folder / "traces.jsonl").open("rb") as runs:
            (folder / "benign.jsonl").write_bytes(b"".join(run for run in runs if json.loads(run)["label"] == "benign"))
    print(f"The book has {len(book.source):,} and {len(book.target):,} sentences.")
    return small, large


def nearkin(line, folder):
    with (folder / "chats.jsonl").open("rb") as chats:
        (first,) = map(json.loads, islice(chats, 1))
    arguments = shlex.split(line.format(conversation=first.get("conversation_id") or first["id"]))
    return measure([*NEARKIN, *arguments], allowed=(0, 1) if arguments[0] == "train" else (0,), folder=folder)


def medians(ways, rounds):
    """The CPU seconds and peak GB of each way. They take turns, since a machine's speed drifts."""
    found = [[way() for way in ways.values()] for _ in range(rounds)]
    return {
        name: [statistics.median(getattr(each, figure) for each in runs) for figure in ("cpu_seconds", "resident_gb")]
        for name, runs in zip(ways, zip(*found, strict=True), strict=True)
    }


def start(small):
    nearkin("import chats.jsonl --database start.db", small)
    lines = {
        name: COMMANDS[name].replace("chats.db", "start.db") for name in ("align", "search", "search --mode keyword")
    }
    ways = {name: lambda line=line: nearkin(line, small) for name, line in lines.items()}
    found = medians({"import torch": lambda: measure(IMPORT_TORCH)} | ways, 9)
    rows = [
        {"work": name, "CPU seconds": seconds, "ratio": seconds / found["import torch"][0], "peak GB": peak}
        for name, (seconds, peak) in found.items()
    ]
    print_table("The start, on the bundled samples", rows)


def book(large):
    found = medians(
        {model: lambda model=model: nearkin(f"{ALIGN} --model {model}", large) for model in ("jisr", "LaBSE")}, 3
    )
    rows = [
        {"model": name, "CPU seconds": seconds, "times as fast as LaBSE": found["LaBSE"][0] / seconds, "peak GB": peak}
        for name, (seconds, peak) in found.items()
    ]
    print_table("The whole align command on a book", rows)


def vectors(data):
    texts, rows = [text for pair in read_pairs(data, "tico19", "test")[:250] for text in pair], []
    for name in ("LaBSE", "paraphrase-multilingual-MiniLM-L12-v2", "all-MiniLM-L6-v2"):
        expected = torch.from_numpy(SentenceTransformer(name, device="cpu").encode(texts))
        rows.append(
            {"model": name, "largest difference": f"{(QuickEncoder(name).encode(texts) - expected).abs().max():.1e}"}
        )
    print_table(f"Our forward pass against transformers' in fp32, on {len(texts)} sentences", rows)


def both_sizes(title, works, run, folders):
    rows = []
    for name, work in works.items():
        rows.append({"work": name})
        for folder in folders:
            done = run(work, folder)
            rows[-1] |= {
                f"{folder.name}, CPU s": f"{done.cpu_seconds:.1f}",
                f"{folder.name}, GB": f"{done.resident_gb:.2f}",
            }
        print(rows[-1], file=sys.stderr, flush=True)
    print_table(f"{title}. Importing torch takes {measure(IMPORT_TORCH).cpu_seconds:.1f} CPU seconds.", rows)


def program(code, folder):
    return measure([sys.executable, "-c", PRELUDE + code], folder=folder)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    folders = small, large = lay_out(arguments.data, arguments.work.absolute() / "speed")
    nearkin(f"{ALIGN} --model jisr", small)  # the first one compiles the aligner's kernels
    parts = {
        "start": lambda: start(small),
        "book": lambda: book(large),
        "vectors": lambda: vectors(arguments.data),
        "commands": lambda: both_sizes("Commands", COMMANDS, nearkin, folders),
        "python": lambda: both_sizes("Python programs", PROGRAMS, program, folders),
    }
    for part in arguments.parts:
        parts[part]()


if __name__ == "__main__":
    main()
