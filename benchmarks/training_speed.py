"""Pairs a second and peak memory, beside SentenceTransformerTrainer at its default and at its best."""

import logging
import multiprocessing
import resource
import statistics
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import torch
import training_steps
from harness import argument_parser, print_table
from training_steps import Job

from nearkin.encoders.hardware import has_native_bf16

ROUNDS = 2
PARTS = ("64", "512", "long")


def _in_process(way, job, options):
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    ends = getattr(training_steps, way)(job, **options)
    on_gpu = job.device == "cuda"
    peak = torch.cuda.max_memory_allocated() if on_gpu else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return job.batch * (job.steps - job.untimed) / (ends[-1] - ends[job.untimed - 1]), peak / 1e9


def run(way, job, **options):
    """Pairs a second and peak GB, from a process of its own."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["training_steps"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(_in_process, way, job, options).result()


def matrix_rate(device):
    """The best of several sizes of square product, in the training precision."""
    rates, clock = [], Job(None, 0, 0, 0, device)
    for size in (1024, 2048) if device == "cpu" else (4096, 8192):
        matrix = torch.randn(
            size, size, device=device, dtype=torch.bfloat16 if has_native_bf16(device) else torch.float32
        )
        matrix @ matrix
        began, products = clock.now(), 0
        while time.perf_counter() < began + 1:
            matrix @ matrix
            products += 1
        rates.append(products * 2 * size**3 / (clock.now() - began))
    return max(rates)


def operations_a_pair(job):
    """Forward and backward, in the linear layers and in attention, of real tokens alone."""
    encoder = job.encoder()
    width, inner = encoder.backbone.config.hidden_size, encoder.backbone.config.intermediate_size
    lengths = [len(ids) for batch in job.batches()[job.untimed :] for pair in batch for ids in encoder.tokenizer(pair)]
    products = sum(length * (4 * width**2 + 2 * width * inner + 2 * length * width) for length in lengths)
    return 6 * encoder.layers * products / (len(lengths) / 2)


def compare(title, job, mini_batches, rate):
    swept = {size: run("peer", job, mini_batch_size=size)[0] for size in mini_batches}
    best = max(swept, key=swept.get)
    ways = {"nearkin": ("ours", {}), f"ST, cached loss, mini-batch {best}": ("peer", {"mini_batch_size": best})}
    found = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, (way, options) in ways.items():
            found[name].append(run(way, job, **options))
    if job.batch > 64:
        found["nearkin, recompute"] = [run("ours", job, recompute=True)]
    if job.batch <= 64 or job.device != "cpu":  # padded to 128 tokens, 512 pairs need more memory than most hosts have
        found |= {"ST, default": [run("peer", job)], "padded loop": [run("padded_loop", job)]}
    speeds = {name: statistics.fmean(speed for speed, _ in each) for name, each in found.items()}
    rows = [
        {
            "way": name,
            "pairs/s": f"{speed:.1f}",
            "nearkin's lead": speeds["nearkin"] / speed,
            "peak GB": found[name][0][1],
        }
        for name, speed in speeds.items()
    ]
    print_table(title, rows)
    print("\nST's cached loss by mini-batch:", ", ".join(f"{size}: {speed:.1f}" for size, speed in swept.items()))
    used = speeds["nearkin"] * operations_a_pair(job)
    print(f"Real tokens use {used / 1e9:.0f} of {rate / 1e9:.0f} GFLOPS: {used / rate:.0%}", flush=True)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    device, data = arguments.device, arguments.data / "alignment"
    longer, rate = 1 if device == "cpu" else 5, matrix_rate(device)
    sizes = (16, 8, 4, 2) if device == "cpu" else (256, 64, 16, 8, 4, 2)
    if "64" in arguments.parts:
        compare("train/, batch 64", Job(data / "train", 64, 8 * longer, 2, device), sizes, rate)
    if "512" in arguments.parts:
        few = sizes[-3:] if device == "cpu" else sizes
        compare("train/, batch 512", Job(data / "train", 512, 3 * longer, 1, device), few, rate)
    if "long" in arguments.parts:
        compare("tico19, batch 64", Job(data / "pairs/tico19.test.jsonl", 64, 6 * longer, 2, device), sizes, rate)


if __name__ == "__main__":
    main()
