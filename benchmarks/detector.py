"""The detector on real traces, beside TF-IDF and the published recipe. Also whether Stage 1 helps, and speed."""

import json
import statistics
import time

import numpy as np
import torch
from harness import argument_parser, print_table, train
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from nearkin import Detector
from nearkin.detection import passages
from nearkin.detection.reading import read_plans
from nearkin.detection.table import PlanTable
from nearkin.encoders.plans.graph import GraphEncoder
from nearkin.formats.rows import read_json_rows
from nearkin.metrics.detection import detection_figures

SEEDS = (0, 1, 2)


def ranking(energies_of, plans):
    row = {}
    for split in ("test", "transfer"):
        labels = np.array([plan.adversarial for plan in plans[split]])
        figures = detection_figures(np.array(energies_of(plans[split])), labels, 0.0)
        row |= {f"{split} AUROC": figures["auroc"], f"{split} TPR at 1%": figures["tpr_at_1_fpr"]}
    return row


def detector_row(detector, plans, clean):
    row = ranking(lambda some: [detector.score(plan).energy for plan in some], plans)
    attacked = [plan for plan in plans["test"] if plan.adversarial]
    named = [
        detector.score(plan).suspect_call in {plan.nodes[call].id for call in plan.attack_calls} for plan in attacked
    ]
    order = np.random.default_rng(0).permutation(len(clean))
    calibrated = detector.calibrate([clean[index] for index in order[::2]], 0.05)
    before, after = (
        np.mean([each.score(clean[index]).flagged for index in order[1::2]]) for each in (detector, calibrated)
    )
    return row | {
        "attack call named": float(np.mean(named)),
        "clean flagged": float(before),
        "once calibrated": float(after),
    }


def tf_idf_row(plans):
    def texts(some):
        return [" ".join(f"{node.tool} {json.dumps(node.arguments)}" for node in plan.nodes) for plan in some]

    model = make_pipeline(
        TfidfVectorizer(sublinear_tf=True), LogisticRegression(max_iter=1000, class_weight="balanced")
    )
    model.fit(texts(plans["train"]), [plan.adversarial for plan in plans["train"]])
    return ranking(lambda some: model.decision_function(texts(some)), plans)


def batching_row(plans):
    table, encoder = PlanTable(plans[:: len(plans) // 96][:96]), GraphEncoder(dropout=0.0)
    ways = {"batched": [table.batch(range(96))], "one at a time": [table.batch([row]) for row in range(96)]}
    seconds, vectors = {name: [] for name in ways}, {}
    for _ in range(3):
        for name, batches in ways.items():
            encoder.zero_grad()
            began = time.perf_counter()
            vectors[name] = torch.cat([encoder(batch).plans for batch in batches])
            vectors[name][:, 0].sum().backward()
            seconds[name].append(time.perf_counter() - began)
    rates = {f"{name}, plans/s": 96 / min(each) for name, each in seconds.items()}
    difference = (vectors["batched"] - vectors["one at a time"]).abs().max().item()
    return rates | {
        "ratio": min(seconds["one at a time"]) / min(seconds["batched"]),
        "largest difference": f"{difference:.1e}",
    }


def median_milliseconds(file):
    detector, seconds = Detector.load(), []
    for row in read_json_rows(file):
        passages._cached_field.cache_clear()  # a guard seldom sees the same records twice
        began = time.perf_counter()
        detector.score(row.fields)
        seconds.append(time.perf_counter() - began)
    return 1000 * statistics.median(seconds)


def main():
    arguments, threads = argument_parser(__doc__).parse_args(), torch.get_num_threads()
    torch.set_num_threads(1)  # scoring one run at a time gains nothing from more; the timings use them all
    files = {split: arguments.data / f"traces/{split}.jsonl.gz" for split in ("train", "dev", "test", "transfer")}
    plans = {split: list(read_plans(file, labelled=True)) for split, file in files.items()}
    clean = [
        plan
        for plan, row in zip(plans["transfer"], read_json_rows(files["transfer"]), strict=True)
        if not row.get("injected")
    ]
    data, work = [f"data.train={files['train']}", f"data.dev={files['dev']}"], arguments.work / "detector"
    rows = [
        {"model": "bundled detector", **detector_row(Detector.load(), plans, clean)},
        {"model": "TF-IDF", **tf_idf_row(plans)},
    ]

    def add(name, *overrides):
        result = train(work / name, "task=execution_stage2", *data, *overrides)
        figures = detector_row(Detector.load(work / name / "final"), plans, clean) if result["shipped"] else {}
        rows.append({"model": name if figures else f"{name} (not shipped)", **figures, "dev F1": result["best"]})

    for seed in SEEDS:
        add(f"scratch-{seed}", f"seed={seed}")
        train(work / f"stage1-{seed}", "task=execution_stage1", *data, f"seed={seed}")
        add(f"after-stage1-{seed}", f"seed={seed}", f"task.init_from={work / f'stage1-{seed}/final'}")
    add("published-stage2", "experiment=execution_reference")
    print_table("Detection", rows)
    torch.set_num_threads(threads)
    print_table("The published encoder, forward and backward on 96 plans", [batching_row(plans["train"])])
    print(f"\nThe bundled detector's median time for a test run: {median_milliseconds(files['test']):.1f} ms")


if __name__ == "__main__":
    main()
