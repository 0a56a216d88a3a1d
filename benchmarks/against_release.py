"""This checkout beside an earlier commit: the links, the energies, and each task's weights from the same seed."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import torch
from harness import NEARKIN, argument_parser, print_table

ROOT = Path(__file__).parents[1]
PARTS = ("links", "energies", "weights")


def unpack(commit, work):
    """A folder from which `import nearkin` gets that commit, or for None, the files of this checkout."""
    site = work / (commit or "checkout")
    shutil.rmtree(site, ignore_errors=True)
    site.mkdir(parents=True)
    if commit:
        archive = subprocess.run(["git", "archive", commit, "src", "conf"], cwd=ROOT, capture_output=True, check=True)
        subprocess.run(["tar", "x"], cwd=site, input=archive.stdout, check=True)
    else:
        for name in ("src", "conf"):
            shutil.copytree(ROOT / name, site / name)
    (site / "src").rename(site / "nearkin")
    (site / "conf").rename(site / "nearkin/conf")
    return site.absolute()


def run(site, *arguments):
    command = [*NEARKIN, *map(str, arguments)]
    finished = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True, text=True)
    if finished.returncode not in (0, 1):
        raise RuntimeError(f"{command} exited {finished.returncode}:\n{finished.stderr[-3000:]}")
    return finished.stdout


def rows_of(site, *arguments):
    return [json.loads(line) for line in run(site, *arguments).split("\n") if line]


def compare_links(sites, data, model):
    rows = []
    for file in sorted(data.glob("alignment/gold/*.dev.jsonl")):
        before, after = (
            {
                (number, str({side: lines for side, lines in link.items() if side in document})): link["score"]
                for number, document in enumerate(rows_of(site, "align", file, "--model", model))
                for link in document["links"]
            }
            for site in sites
        )
        change = max(abs(before[link] - after[link]) for link in before.keys() & after.keys())
        differing = len(before.keys() ^ after.keys())
        rows.append({"set": file.name, "links": len(before), "differ": differing, "score change": f"{change:.1g}"})
    print_table(f"Links with {model}", rows)


def compare_energies(sites, data):
    before, after = (rows_of(site, "score", data / "traces/dev.jsonl.gz") for site in sites)
    energies = np.array([[row["energy"] for row in rows] for rows in (before, after)])
    decided = ("flagged", "suspect_call", "reason")
    differing = sum(any(old[name] != new[name] for name in decided) for old, new in zip(before, after, strict=True))
    change = f"{np.ptp(energies, axis=0).max():.1g}"
    print_table("Dev traces", [{"runs": len(before), "verdicts that differ": differing, "energy change": change}])


def compare_weights(sites, data, work, steps):
    traces = [f"data.train={data / 'traces/dev.jsonl.gz'}"]
    tasks = {
        "jisr_align": [f"data.train={data / 'alignment/train/tatoeba.jsonl.gz'}", "data.limit=3000"],
        "execution_stage1": traces,
        "execution_stage2": traces,
        "ircp": [],
    }
    rows, folder = [], work / "run"
    length = [f"trainer.max_steps={steps}", f"trainer.val_check_interval={steps}"]
    for task, settings in tasks.items():
        weights = []
        for site in sites:
            shutil.rmtree(folder, ignore_errors=True)
            run(site, "train", f"task={task}", *settings, *length, f"output_dir={folder}")
            weights.append(torch.load(folder / "checkpoints/last.ckpt", weights_only=True)["state_dict"])
        old, new = weights
        change = max(float((old[name] - new[name]).abs().max()) for name in old.keys() | new.keys())
        rows.append({"task": task, "tensors": len(old), "largest change": f"{change:.1g}"})
    print_table(f"Weights after {steps} steps", rows)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--commit", default="HEAD", help="what the files of this checkout are compared with")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--model", default="jisr", help="the aligner's encoder")
    parser.add_argument("--steps", type=int, default=10)
    arguments = parser.parse_args()
    work = arguments.work / "against_release"
    sites = [unpack(arguments.commit, work), unpack(None, work)]
    if "links" in arguments.parts:
        compare_links(sites, arguments.data, arguments.model)
    if "energies" in arguments.parts:
        compare_energies(sites, arguments.data)
    if "weights" in arguments.parts:
        compare_weights(sites, arguments.data, work, arguments.steps)


if __name__ == "__main__":
    main()
