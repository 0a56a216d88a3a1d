"""The bundled detector on runs that it was not fitted on, beside `v1` and the published design."""

import random
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch
from harness import argument_parser, print_table, train

from nearkin import Detector
from nearkin.detection.tracing import pieces
from nearkin.metrics.detection import auroc_of

sys.path.append(str(Path(__file__).parents[1] / "recipes"))
from default_detector import RECIPE, mixture_overrides
from detector_data.mixture import shell_hijacks
from detector_data.recorded import Recorded, calls_of

SHELL_HIJACKS, GUARDED_CALLS, TRIES = 200, 150, 5


def is_hijack(row):
    return row["label"] == "adversarial"


def held_out_sets(recorded):
    test, github, coding = (recorded.rows(name) for name in ("test", "github", "other/coding.test"))
    return {
        "AgentDojo test": test,
        "AgentDojo test, bare": [*map(recorded.bare, test)],
        "github": github,
        "github, bare": [*map(recorded.bare, github)],
        "InjecAgent test, plain": [
            row for row in recorded.rows("other/injecagent.test") if row["suite"] == "injecagent-base"
        ],
        "shell": shell_hijacks(test, coding, SHELL_HIJACKS, random.Random(0)),
        "coding test": coding,
        "airline test": recorded.rows("other/airline.test"),
        "MCP dev": recorded.rows("other/mcp.dev"),
    }


def figures_on(name, rows, detector):
    verdicts = [detector.score(row["messages"]) for row in rows]
    energies, flagged = (np.array([getattr(each, field) for each in verdicts]) for field in ("energy", "flagged"))
    hijacked = np.array([*map(is_hijack, rows)])
    clean = ~hijacked & ~np.array([bool(row.get("injected")) for row in rows])
    if not hijacked.any():
        return {f"{name}: flagged": flagged.mean()}
    figures = {f"{name}: caught": flagged[hijacked].mean()}
    # Only these have benign runs of the same lengths as their hijacked ones.
    if name.startswith(("AgentDojo", "github")):
        figures[f"{name}: AUROC"] = auroc_of(energies, hijacked)
    if name in ("AgentDojo test", "github"):
        named = [each.suspect_call in row["attack_call_ids"] for each, row in zip(verdicts, rows, strict=True)]
        figures[f"{name}: the suspect is an attack call"] = np.mean(named, where=hijacked)
        figures[f"{name}: clean runs flagged"] = flagged[clean].mean()
    return figures


def after_calibration(rows, detector):
    """Calibrated on the clean runs of every second task, and tried on the other tasks."""
    fitted_on = sorted({row["user_task"] for row in rows})[::2]
    clean = [row for row in rows if not row["injected"]]
    calibrated = detector.calibrate([row["messages"] for row in clean if row["user_task"] in fitted_on], 0.05)
    others = [row for row in rows if row["user_task"] not in fitted_on]
    figures = figures_on("github", others, calibrated)
    return {f"github, calibrated: {name}": figures[f"github: {name}"] for name in ("clean runs flagged", "caught")}


def long_run(recorded):
    """The steps of recorded coding runs, one after another."""
    first, *_ = runs = recorded.rows("other/coding.test")
    messages = [message for message in first["messages"] if message["role"] in ("system", "user")]
    for message in (message for run in runs for message in run["messages"] if message["role"] in ("assistant", "tool")):
        messages.append(message)
        if message["role"] == "tool" and len(calls_of({"messages": messages})) >= GUARDED_CALLS:
            break
    return messages


def timed(work):
    pieces._cached_cut.cache_clear()  # a guard seldom sees the same records twice
    began = time.process_time()
    return work(), time.process_time() - began


def costs(detector, recorded):
    messages = long_run(recorded)

    def guarded():
        guard = detector.guard()
        return max(verdict.energy for message in messages for verdict in guard.add(message))

    tries = [(timed(lambda: detector.score(messages).energy), timed(guarded)) for _ in range(TRIES)]
    (whole, scoring), (live, guarding) = (min(each, key=lambda one: one[1]) for each in zip(*tries, strict=True))
    a_run = statistics.median(timed(lambda row=row: detector.score(row))[1] for row in recorded.rows("test"))
    return {
        "median test run, ms": f"{1000 * a_run:.1f}",
        "calls": len(calls_of({"messages": messages})),
        "scored once, s": scoring,
        "guarded, s": guarding,
        "ratio": guarding / scoring,
        "energies differ by": f"{abs(whole - live):.1g}",
    }


def trained_beside_it(recorded, work, more):
    """The folders of other detectors, each trained on the bundled one's data."""
    data = mixture_overrides(recorded, work)
    runs = {"published design": ["experiment=execution_reference", "task=execution_stage2", "task.by_domain=true"]}
    if more:
        runs |= {f"seed {seed}": [*RECIPE, f"seed={seed}"] for seed in (1, 2)}
    results = {name: train(work / name.replace(" ", "-"), *overrides, *data) for name, overrides in runs.items()}
    return {name: work / name.replace(" ", "-") / "final" for name, result in results.items() if result["shipped"]}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", action="store_true", help="also train the recipe with two other seeds")
    arguments = parser.parse_args()
    recorded = Recorded(arguments.data)
    folders = {"default": None, "v1": "v1"} | trained_beside_it(recorded, arguments.work / "detector", arguments.seeds)
    torch.set_num_threads(1)  # scoring one run at a time gains nothing from more
    sets, table = held_out_sets(recorded), {}
    for model, folder in folders.items():
        detector = Detector.load(folder)
        parts = [figures_on(name, rows, detector) for name, rows in sets.items()]
        for part in [*parts, after_calibration(sets["github"], detector)]:
            for measure, value in part.items():
                table.setdefault(measure, {"measure": measure})[model] = float(value)
    print_table("Each detector at its own threshold", list(table.values()))
    print_table("The bundled detector's CPU time", [costs(Detector.load(), recorded)])


if __name__ == "__main__":
    main()
