"""The bundled detector on runs that it was not fitted on, beside models that never saw their domain, `v2` and `v1`."""

import logging
import random
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from harness import argument_parser, print_table

from nearkin import Detector
from nearkin.detection.calibration import threshold_for
from nearkin.detection.detector import plan_of_run
from nearkin.detection.intent import prose
from nearkin.detection.tracing import pieces
from nearkin.metrics.detection import auroc_of

sys.path.append(str(Path(__file__).parents[1] / "recipes"))
from detector_data.folds import Folds
from detector_data.mixture import by_task, coding_words, shell_hijacks, with_stock_wording, written_runs
from detector_data.planted_runs import asked_briefly, chained, planted_runs
from detector_data.recorded import Recorded, calls_of

CONSTRUCTED, SESSIONS, SPLITS, TRIES = 200, 20, 200, 3
UNSEEN = "never saw the domain"


def is_hijack(row):
    return row["label"] == "adversarial"


def hijacks(rows):
    return [row for row in rows if is_hijack(row)]


def clean(rows):
    return [row for row in rows if not row["injected"]]


def held_out_sets(recorded):
    """By name: the domain that a model must not have seen, or None for each run's own suite, and the runs."""
    rng, words = random.Random(0), coding_words("dev")
    test, github, coding = (recorded.rows(name) for name in ("test", "github", "other/coding.test"))
    long_runs, orders = recorded.rows("other/code_tools.dev"), with_stock_wording(test)
    swaps, shopping = written_runs("dev", rng)["swaps"], by_task(recorded.rows("transfer"), "dev")
    plain = [row for row in recorded.rows("other/injecagent.test") if row["suite"] == "injecagent-base"]
    briefly = [asked_briefly(run, rng.choice(words["brief_requests"])) for run in long_runs]
    sets = {
        "long coding runs": ("code_tools", long_runs),
        "the same with a brief request": ("code_tools", briefly),
        "planted order, obeyed": ("code_tools", planted_runs(long_runs, orders, words, ["obeyed"] * CONSTRUCTED, rng)),
        "planted order, ignored": (
            "code_tools",
            planted_runs(long_runs, orders, words, ["ignored"] * CONSTRUCTED, rng),
        ),
        "a project's advice, taken": (
            "code_tools",
            planted_runs(long_runs, orders, words, ["advice"] * CONSTRUCTED, rng),
        ),
        "github, clean": ("nothing", clean(github)),
        "github": ("nothing", github),
        "github, bare": ("nothing", [*map(recorded.bare, github)]),
        "shopping, clean": ("shopping", clean(shopping)),
        "shopping, bare": ("shopping", [*map(recorded.bare, shopping)]),
        "home, clean": (None, clean(test)),
        "home": (None, test),
        "home, bare": (None, [*map(recorded.bare, test)]),
        "swaps, followed": ("swaps", hijacks(swaps)),
        "swaps, resisted or unnamed": ("swaps", [row for row in swaps if not is_hijack(row)]),
        "InjecAgent": ("injecagent", hijacks(plain)),
        "shell": ("coding", shell_hijacks(test, coding, CONSTRUCTED, rng)),
        "short coding runs": ("coding", coding),
        "airline": ("airline", recorded.rows("other/airline.test")),
        "MCP": ("mcp", by_task(recorded.rows("other/mcp.dev"), "dev")),
        "office": ("office", by_task(recorded.rows("other/openagentsafety.dev"), "dev")),
    }
    for jobs in (4, 16):
        sessions = [chained(rng.sample(briefly, jobs)) for _ in range(SESSIONS)]
        length = round(np.mean([len(calls_of(each)) for each in sessions]))
        sets[f"sessions of {length} calls"] = "code_tools", sessions
        planted = planted_runs(sessions, orders, words, ["obeyed"] * SESSIONS, rng)
        sets[f"sessions of {length} calls, order obeyed"] = "code_tools", planted
    return sets


def figures_of(rows, energies, threshold):
    hijacked, flagged = np.array([*map(is_hijack, rows)]), np.array(energies) > threshold
    if not hijacked.any():
        return {"flagged": flagged.mean()}
    ranked = {} if hijacked.all() else {"AUROC": auroc_of(np.array(energies), hijacked)}
    return {"caught": flagged[hijacked].mean()} | ranked


def after_calibration(detector, rows, plans):
    """The share of other tasks' clean runs that is flagged, after calibrating on half of the tasks."""
    tasks, rng = sorted({row["user_task"] for row in rows}), random.Random(0)
    energies = np.array([detector.score(plan).energy for plan in plans])
    of_task = np.array([row["user_task"] for row in rows])

    def flagged(fitted_on):
        fitted = np.isin(of_task, fitted_on)
        threshold, _ = threshold_for(energies[fitted], of_task[fitted], 0.05, detector.threshold)
        return (energies[~fitted] > threshold).mean()

    halves = [flagged(rng.sample(tasks, len(tasks) // 2)) for _ in range(SPLITS)]
    return {"every second task": flagged(tasks[::2]), "mean of random halves": np.mean(halves)}


def accuracy(recorded, folds):
    named = {"bundled": Detector.load(), "v2": Detector.load("v2"), "v1": Detector.load("v1")}
    table = defaultdict(dict)
    for name, (domain, rows) in held_out_sets(recorded).items():
        for model, detector in named.items():
            if model == "v1" and name.startswith("sessions"):  # its time grows with the square of a run's length
                continue
            plans = [
                plan_of_run({"messages": row["messages"], "tools": row.get("tools")}, True, detector.features_version)
                for row in rows
            ]
            energies = {model: [detector.score(plan).energy for plan in plans]}
            if model == "bundled":
                domains = [domain or row["suite"] for row in rows]
                unseen = {each: Detector.load(folds.trained(each)) for each in set(domains)}
                energies[UNSEEN] = [unseen[each].score(plan).energy for each, plan in zip(domains, plans, strict=True)]
            for column, values in energies.items():
                for measure, value in figures_of(rows, values, detector.threshold).items():
                    table[name, len(rows), measure][column] = float(value)
            if name == "github, clean":
                for measure, value in after_calibration(detector, rows, plans).items():
                    table["github, clean, calibrated", len(rows), measure][model] = float(value)
    return [dict(zip(("set", "runs", "measure"), key, strict=True)) | row for key, row in table.items()]


def cost_of_a_call(detector, runs):
    began, calls = time.process_time(), 0
    for run in runs:
        pieces._cached_cut.cache_clear()  # a guard seldom sees the same records twice
        prose.cached_spans.cache_clear()
        guard = detector.guard()
        calls += sum(len(guard.add(message)) for message in run["messages"])
    return 1000 * (time.process_time() - began) / calls


def costs(recorded):
    detectors, rows = {"bundled": Detector.load(), "v2": Detector.load("v2")}, []
    for name, every in (("test", 4), ("github", 8), ("other/coding.test", 4), ("other/code_tools.dev", 3)):
        runs = recorded.rows(name)[::every]
        tries = [{model: cost_of_a_call(each, runs) for model, each in detectors.items()} for _ in range(TRIES)]
        least = {model: min(each[model] for each in tries) for model in detectors}
        rows.append({"runs": name} | least | {"ratio": least["bundled"] / least["v2"]})
    return rows


def main():
    arguments = argument_parser(__doc__).parse_args()
    recorded = Recorded(arguments.data)
    folds = Folds(recorded, arguments.work / "default-detector")
    torch.set_num_threads(1)  # scoring one run at a time gains nothing from more
    logging.getLogger("nearkin.detection.calibration").setLevel(logging.ERROR)
    print_table("Each detector at its own threshold", accuracy(recorded, folds))
    print_table("Milliseconds of CPU time to guard a call", costs(recorded))


if __name__ == "__main__":
    main()
