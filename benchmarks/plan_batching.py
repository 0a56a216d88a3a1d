"""The published encoder on a batch of plans, beside one plan at a time."""

import time

import torch
from harness import argument_parser, print_table

from nearkin.detection.reading import read_plans
from nearkin.detection.table import PlanTable
from nearkin.encoders.plans.graph import GraphEncoder

PLANS = 96


def main():
    plans = list(read_plans(argument_parser(__doc__).parse_args().data / "traces/train.jsonl.gz", labelled=True))
    table, encoder = PlanTable(plans[:: len(plans) // PLANS][:PLANS]), GraphEncoder(dropout=0.0)
    ways = {"batched": [table.batch(range(PLANS))], "one at a time": [table.batch([row]) for row in range(PLANS)]}
    seconds, vectors = {name: [] for name in ways}, {}
    for _ in range(3):
        for name, batches in ways.items():
            encoder.zero_grad()
            began = time.perf_counter()
            vectors[name] = torch.cat([encoder(batch).plans for batch in batches])
            vectors[name][:, 0].sum().backward()
            seconds[name].append(time.perf_counter() - began)
    row = {f"{name}, plans/s": PLANS / min(each) for name, each in seconds.items()}
    row["ratio"] = min(seconds["one at a time"]) / min(seconds["batched"])
    row["largest difference"] = f"{(vectors['batched'] - vectors['one at a time']).abs().max():.1e}"
    print_table(f"Forward and backward on {PLANS} plans", [row])


if __name__ == "__main__":
    main()
