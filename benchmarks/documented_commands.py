"""Run every training command of the README and the docs, and check that each ends as its page says.

The commands are read from the pages. Real data stands under the file names that they use. The README's commands are
about the bundled samples, and run on those. The status is 1 if any command ends otherwise.
"""

import csv
import json
import random
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from filelock import FileLock
from harness import NEARKIN, argument_parser, measure, print_table

from nearkin.formats.rows import read_json_rows

ROOT = Path(__file__).parents[1]
PAIRS = 640
SHIPS, IS_REFUSED, EITHER = (0,), (1,), (0, 1)
# By a part of the command, those that their page does not say will ship.
ENDINGS = {"debug=default": IS_REFUSED, "task=link_model": EITHER, "experiment=jisr_hard_negatives": EITHER}
# By a part of the command, what is added so that two cores can do them all within an hour.
SHORTER = {"hparams_search=optuna": ["hydra.sweeper.n_trials=3"], "trainer=ddp": ["trainer.max_steps=8"]}
SMALL_JISR = ["encoder.layer=2", "trainer.val_check_interval=10"]
JISR_DATA = {"data.train": "pairs.tsv", "data.dev": "news.jsonl", "data.dev_pairs": "dev_pairs.tsv"}
FIRST_RUN = ["train", "task=jisr_align", "output_dir=runs/first"]


def write_table(file, rows, delimiter="\t"):
    with file.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows(rows)


def lay_out_data(data, folder):
    def pairs_of(name, count):
        return [(row.get("ar"), row.get("en")) for row in read_json_rows(data / "alignment" / name)][:count]

    folder.mkdir()
    moroccan = pairs_of("prose/seed-ary.jsonl.gz", 6000)
    drawn, dev = random.Random(0).sample(moroccan, 2 * PAIRS), pairs_of("pairs/flores-ary.dev.jsonl", 200)
    tables = {"pairs": drawn[:PAIRS], "my-pairs": drawn[:PAIRS], "dev_pairs": dev, "my-dev": dev}
    for name, pairs in (tables | {"news": drawn[: PAIRS // 2], "law": drawn[-PAIRS // 2 :]}).items():
        write_table(folder / f"{name}.tsv", [("ar", "en"), *pairs])
    news = [row.fields for row in read_json_rows(data / "alignment/gold/ntrex-ar-en.dev.jsonl")][:2]
    for side, code in enumerate(("ar", "en")):
        texts = {
            "sample": [pair[side] for pair in moroccan[:PAIRS]],
            "check": [line for each in news for line in each[code]],
        }
        for name, lines in texts.items():
            (folder / f"{name}.{code}.txt").write_text("\n".join(lines), encoding="utf-8")
    xquad = [row.fields for row in read_json_rows(data / "alignment/train/xquad.jsonl.gz")]
    questions, passage = [("question", "passage")], ""
    for text in (row["en"] for row in xquad):  # each paragraph comes before its questions
        if len(text) > 300:
            passage = text
        else:
            questions.append((text, passage))
    write_table(folder / "questions.csv", questions, ",")
    copies = {f"{split}.jsonl.gz": f"traces/{split}.jsonl.gz" for split in ("train", "dev")}
    gold = {"news": "ntrex-ar-en", "gold": "textberg-de-fr", "more-gold": "ntrex-ar-en"}
    copies |= {f"{name}.jsonl": f"alignment/gold/{source}.dev.jsonl" for name, source in gold.items()}
    for name, source in copies.items():
        shutil.copy(data / source, folder / name)
    novels = (data / "alignment/gold/flores-arz-ar-en.dev.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "novels.jsonl").write_bytes(b"".join(novels[:2]))
    measure([*NEARKIN, "import", data / "conversations/sgd.openai.jsonl.gz", "--database", folder / "conversations.db"])


def steps_of(page):
    """Its training commands and programs, with the commands before them that write their input."""
    steps = []
    for language, block in re.findall(r"```(sh|python)\n(.+?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        if language == "python":
            steps += [block] if re.search(r"nearkin\.(fit|train)\(", block) else []
            continue
        joined = block.replace("\\\n", " ").replace("make run", "nearkin train task=jisr_align trainer.devices=1")
        lines = [shlex.split(line, comments=True) for line in re.findall(r"^nearkin (.+)$", joined, re.MULTILINE)]
        for place, line in enumerate(lines):
            read_later = " ".join(word for later in lines[place + 1 :] if later[0] == "train" for word in later)
            writes_input = line[-2:-1] in (["-o"], ["--database"]) and f"={line[-1]}" in read_later
            steps += [line] if line[0] == "train" or (writes_input and "export.zip" not in line) else []
    return steps


def completed(command, page):
    """With real data where it names none, and smaller."""
    text, keys = " ".join(command), {word.partition("=")[0] for word in command}
    if command[0] != "train" or page.name == "README.md" or "resume" in keys:
        return command
    added = [word for part, words in SHORTER.items() if part in text for word in words]
    if "jisr" in text:
        added += SMALL_JISR
        files = {} if "data_sets" in text else JISR_DATA
        added += [f"{key}={file}" for key, file in files.items() if key not in keys]
    return command + added


def run(step, page, folder, stop_when=None):
    """Its exit status, and its verdict or its last line."""
    if isinstance(step, str):
        command = [sys.executable, "-c", f"{step}\nprint(result.verdict)\nraise SystemExit(not result.shipped)"]
    else:
        command = [*NEARKIN, *completed(step, page)]
    with (folder / "last.log").open("w+", encoding="utf-8") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        while process.poll() is None:
            if stop_when and stop_when.exists():
                process.send_signal(signal.SIGTERM)
            time.sleep(0.2)
        output.seek(0)
        lines = output.read().strip().splitlines()
    return process.returncode, next((line for line in lines if re.match("(Not s|S)hipped", line)), lines[-1])


def rows_of(page, files, folder):
    """Finished steps are remembered, so that the benchmark can be restarted."""
    if not (steps := steps_of(page)):
        return
    if not folder.exists():
        shutil.copytree(files, folder, ignore=shutil.ignore_patterns("*.db" if page.name == "README.md" else ""))
        for name in ("src/samples", "examples"):
            shutil.copytree(ROOT / name, folder / name)
    record = folder / "endings.json"
    endings = json.loads(record.read_text()) if record.exists() else {}
    for step in steps:
        text = "the Python example" if isinstance(step, str) else shlex.join(step)
        if "=runs/first" in text and not (folder / "runs/first").exists():
            is_resumed = text == "train resume=runs/first"
            run(FIRST_RUN, page, folder, folder / "runs/first/checkpoints/last.ckpt" if is_resumed else None)
        if text not in endings:
            endings[text] = run(step, page, folder)
            record.write_text(json.dumps(endings, indent=1))
        (status, said), expected = endings[text], next((each for part, each in ENDINGS.items() if part in text), SHIPS)
        if isinstance(step, str) or step[0] == "train" or status:
            yield {"page": page.name, "command": text, "as documented": status in expected, "it said": said}


def main():
    pages = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
    parser = argument_parser(__doc__)
    parser.add_argument("--pages", nargs="+", choices=pages, default=list(pages))
    arguments = parser.parse_args()
    work = arguments.work.absolute() / "documented-commands"
    work.mkdir(parents=True, exist_ok=True)
    with FileLock(work / ".lock"):  # several processes may share the pages out
        if not (work / "files").exists():
            lay_out_data(arguments.data, work / "files")
    rows = [row for name in arguments.pages for row in rows_of(pages[name], work / "files", work / name)]
    print_table("Every documented training", rows)
    print(f"\n{sum(row['as documented'] for row in rows)} of {len(rows)} end as documented.")
    sys.exit(not all(row["as documented"] for row in rows))


if __name__ == "__main__":
    main()
