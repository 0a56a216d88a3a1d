"""Runs into a folder: time and memory at ten times the documents, shards, and SIGKILL at random moments."""

import random
import re
import shutil
import subprocess
import time

from harness import NEARKIN, argument_parser, measure, print_table

from nearkin.alignment.gold_sets import construct_documents
from nearkin.formats.rows import read_json_rows

SIZES, PAIRS_EACH, SHARDS, KILLS = (200, 2000), 20, 3, 12


def write_documents(data, folder, count):
    """Each is drawn from the same sentences, so that the sizes differ in nothing but their number."""
    rows = read_json_rows(data / "alignment/prose/mt-geneval.jsonl.gz")
    pairs, chance = [tuple(" ".join(row.get(code).split()) for code in ("ar", "en")) for row in rows], random.Random(0)
    for number in range(count):
        (document,) = construct_documents(chance.sample(pairs, PAIRS_EACH), ("ar", "en"), number)
        for code, lines in (("ar", document.source), ("en", document.target)):
            (folder / code).mkdir(parents=True, exist_ok=True)
            (folder / code / f"{number:05}.txt").write_text("\n".join(lines), "utf-8")


def align(folder, out_dir, *more):
    sides = [folder / "ar", folder / "en", "--src-lang", "ar", "--tgt-lang", "en"]
    return [*NEARKIN, "align", *sides, "--model", "jisr", "--out-dir", folder / out_dir, *more]


def files_in(folder):
    return {file.name: file.read_bytes() for file in folder.glob("*.jsonl")}


def scale(data, work):
    rows = []
    for count in SIZES:
        write_documents(data, folder := work / str(count), count)
        join = [*NEARKIN, "convert", folder / "whole", "-o", folder / "corpus.parquet"]
        for name, command in (("align", align(folder, "whole")), ("again", align(folder, "whole")), ("convert", join)):
            done = measure(command)
            figures = {"seconds": done.seconds, "CPU seconds": done.cpu_seconds, "peak GB": done.resident_gb}
            rows.append({"documents": count, "work": name} | figures)
    print_table(f"Documents of {PAIRS_EACH} pairs", rows)
    return rows[0]["seconds"]


def kills(folder, seconds):
    """A run that is started again says how many documents it finds done, which should be all that have a file."""
    chance, redone, rounds = random.Random(0), 0, 0
    while rounds < KILLS and (before := len(files_in(folder / "killed"))) < SIZES[0]:
        process = subprocess.Popen(align(folder, "killed"), stderr=subprocess.PIPE, text=True)
        time.sleep(chance.uniform(0, 2.5 * seconds / KILLS))
        process.kill()
        if said := re.search(r"Done before: (\d+)", process.communicate()[1]):
            redone += before - int(said[1])
        rounds += 1
    measure(align(folder, "killed"))
    return {"run": f"{rounds} kills", "finished documents done again": redone}


def main():
    arguments = argument_parser(__doc__).parse_args()
    shutil.rmtree(work := arguments.work / "corpus-runs", ignore_errors=True)
    seconds, folder = scale(arguments.data, work), work / str(SIZES[0])
    for number in range(1, SHARDS + 1):
        measure(align(folder, "shards", "--shard", f"{number}/{SHARDS}"))
    rows = [{"run": f"{SHARDS} shards"}, kills(folder, seconds)]
    for row, name in zip(rows, ("shards", "killed"), strict=True):
        row["the same bytes"] = files_in(folder / name) == files_in(folder / "whole")
    print_table(f"Against one run of {SIZES[0]} documents", rows)


if __name__ == "__main__":
    main()
