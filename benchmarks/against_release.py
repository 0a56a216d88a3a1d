"""This checkout beside the first release: the same links, energies and weights, and the time of a training step."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import torch
from harness import NEARKIN, argument_parser, print_table

ROOT = Path(__file__).parents[1]
FIRST_RELEASE = "d8de884"
PARTS = ("links", "energies", "steps")
# Later defaults that change a result on purpose, each set back to the first release's.
AS_RELEASED = {
    "jisr_align": "encoder.compact=false encoder.layer=5 task.token_weight=0 task.link_weights=1",
    "execution_stage1": "data.features=1",
    "execution_stage2": "data.features=1",
    "ircp": "encoder.compact=false",
}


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
                for number, document in enumerate(rows_of(site, "align", file, "--model", model, *flags))
                for link in document["links"]
            }
            for site, flags in zip(sites, ([], ["--link-model", "v1"]), strict=True)
        )
        change = max(abs(before[link] - after[link]) for link in before.keys() & after.keys())
        differing = len(before.keys() ^ after.keys())
        rows.append({"set": file.name, "links": len(before), "differ": differing, "score change": f"{change:.1g}"})
    print_table(f"Links with {model}", rows)


def compare_energies(sites, data):
    scoring = ("score", data / "traces/dev.jsonl.gz")
    before, after = rows_of(sites[0], *scoring), rows_of(sites[1], *scoring, "--model", "v1")
    energies = np.array([[row["energy"] for row in rows] for rows in (before, after)])
    decided = ("flagged", "suspect_call", "reason")
    differing = sum(any(old[name] != new[name] for name in decided) for old, new in zip(before, after, strict=True))
    change = f"{np.ptp(energies, axis=0).max():.1g}"
    print_table("Dev traces", [{"runs": len(before), "verdicts that differ": differing, "energy change": change}])


def compare_steps(sites, data, work, rounds, chosen):
    traces = [f"data.train={data / 'traces/dev.jsonl.gz'}"]
    tasks = {
        "jisr_align": (20, [f"data.train={data / 'alignment/train/tatoeba.jsonl.gz'}", "data.limit=3000"]),
        "execution_stage1": (1000, traces),
        "execution_stage2": (1000, traces),
        "ircp": (40, []),
    }
    clock = ["+trainer.callbacks=[{_target_:step_clock.StepClock}]", "--config-dir", ROOT / "benchmarks"]
    rows = []
    for task in chosen or tasks:
        steps, settings = tasks[task]
        seconds, weights = {site: [] for site in sites}, {}
        for number in range(rounds):
            for site in sites[:: -1 if number % 2 else 1]:
                folder = work / "run"
                shutil.rmtree(folder, ignore_errors=True)
                length = [f"trainer.max_steps={steps}", f"trainer.val_check_interval={steps}"]
                as_released = AS_RELEASED[task].split() if site is sites[1] else []
                run(site, "train", f"task={task}", *settings, *as_released, *length, f"output_dir={folder}", *clock)
                seconds[site].append(float((folder / "seconds_a_step").read_text()))
                weights[site] = torch.load(folder / "checkpoints/last.ckpt", weights_only=True)["state_dict"]
        before, after = (min(seconds[site]) for site in sites)
        old, new = (weights[site] for site in sites)
        change = max(float((old[name] - new[name]).abs().max()) for name in old)
        times = {"release, ms": f"{1000 * before:.1f}", "checkout, ms": f"{1000 * after:.1f}", "ratio": after / before}
        rows.append({"task": task, "steps": steps, **times, "weight change": f"{change:.1g}"})
    print_table(f"A training step, as the least of {rounds} alternating runs", rows)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--model", default="LaBSE", help="the aligner's encoder")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tasks", nargs="+", help="time only these")
    arguments = parser.parse_args()
    work = arguments.work / "against_release"
    sites = [unpack(FIRST_RELEASE, work), unpack(None, work)]
    if "links" in arguments.parts:
        compare_links(sites, arguments.data, arguments.model)
    if "energies" in arguments.parts:
        compare_energies(sites, arguments.data)
    if "steps" in arguments.parts:
        compare_steps(sites, arguments.data, work, arguments.rounds, arguments.tasks)


if __name__ == "__main__":
    main()
