"""Jisr's default recipe on real pairs, from the command to an aligned document, and what its export serves."""

import json
import random
import sys

import torch
from hard_documents import hard_dev_file
from harness import NEARKIN, argument_parser, measure, print_table
from sentence_transformers import SentenceTransformer

from nearkin import RunResult
from nearkin.encoders import TextEncoder
from nearkin.formats.rows import read_json_rows
from nearkin.metrics.retrieval import retrieval_scores

DEV_PAIRS = 400


def served(model, file):
    rows = [row.fields for row in read_json_rows(file)]
    sides = (model.encode([row[code] for row in rows], normalize_embeddings=True) for code in ("ar", "en"))
    return float(retrieval_scores(*map(torch.from_numpy, sides))[0].mean())


def aligned_f1(gold, model):
    return json.loads(measure([*NEARKIN, "evaluate", "align", gold, "--model", model, "--json"]).output)["f1"]


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--pairs", type=int, default=3200, help="how many are drawn to train on")
    parser.add_argument("--name", default="default", help="of the run's folder")
    parser.add_argument("settings", nargs="*", help="more overrides")
    arguments = parser.parse_args()
    alignment, work = arguments.data.absolute() / "alignment", arguments.work.absolute() / "jisr-export"
    dev, run = hard_dev_file(arguments.data, work), work / arguments.name
    files = {split: work / f"{split}.jsonl" for split in ("dev_pairs", "test_pairs")}
    for split, file in files.items():
        source = alignment / f"pairs/flores-ary.{split.removesuffix('_pairs')}.jsonl"
        file.write_bytes(b"".join(source.read_bytes().splitlines(keepends=True)[:DEV_PAIRS]))
    rows = [row.fields for file in sorted(alignment.glob("train/*.gz")) for row in read_json_rows(file)]
    drawn = random.Random(0).sample(rows, arguments.pairs)
    (pairs := work / f"{arguments.pairs}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in drawn))
    if not run.exists():
        command = [sys.executable, "-m", "src.run", "task=jisr_align", "trainer.devices=1", *arguments.settings]
        command += [f"data.{name}={file}" for name, file in ({"train": pairs, "dev": dev} | files).items()]
        measure([*command, f"output_dir={run}"])
    result = RunResult.load(run)
    print(result.verdict)

    bare, start = work / f"{arguments.name}-without-the-layer", work / f"{arguments.name}-start"
    if not start.exists():
        trained = TextEncoder.load(result.final)
        trained.remove_language_layer()
        untrained = TextEncoder(result.run.settings()["encoder"]["name"], trained.layers, max_length=128)
        for encoder, folder in ((trained, bare), (untrained, start)):
            folder.mkdir()
            encoder.save(folder)
    table = [{"model": "the card", "dev P@1": result.dev["p_at_1"], "test P@1": result.test["p_at_1"]}]
    for name, folder in {"the export": result.final, "without its last layer": bare, "the warm start": start}.items():
        model = SentenceTransformer(str(folder))
        table.append(
            {
                "model": name,
                "dev P@1": served(model, files["dev_pairs"]),
                "test P@1": served(model, files["test_pairs"]),
            }
            | {"F1 on NTREX test": aligned_f1(alignment / "gold/ntrex-ar-en.test.jsonl", folder)}
        )
    print_table("P@1 from a plain encode, and alignment", table)


if __name__ == "__main__":
    main()
