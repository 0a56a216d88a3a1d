"""Pairs a second and peak memory, beside SentenceTransformerTrainer at its default and at its best."""

import logging
import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch
import training_peer
import training_steps
from harness import argument_parser, print_table
from training_steps import Job

ROUNDS = 3
# The corpus, the batch size, the steps on a CPU, and how many of those are not timed.
PARTS = {"64": ("train", 64, 11, 3), "512": ("train", 512, 3, 1), "long": ("pairs/tico19.test.jsonl", 64, 6, 2)}


def _in_process(train, job, options):
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    ends = train(job, **options)
    on_gpu = job.device == "cuda"
    peak = torch.cuda.max_memory_allocated() if on_gpu else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return job.batch * (job.steps - job.untimed) / (ends[-1] - ends[job.untimed - 1]), peak / 1e9


def run(train, job, *settings):
    """Pairs a second, by the clock and by CPU time, and peak GB with each of the settings, from one new process."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["training_steps", "training_peer"])
    with ProcessPoolExecutor(1, context) as pool:
        return [pool.submit(_in_process, train, job, options).result() for options in settings]


def matrix_rate(job):
    """The best of several sizes of square product, in the training precision."""
    rates = []
    for size in (1024, 2048) if job.device == "cpu" else (4096, 8192):
        matrix = torch.randn(size, size, device=job.device, dtype=torch.bfloat16 if job.in_bf16 else torch.float32)
        matrix @ matrix
        began, products = job.now()[0], 0
        while time.perf_counter() < began + 1:
            matrix @ matrix
            products += 1
        rates.append(products * 2 * size**3 / (job.now()[0] - began))
    return max(rates)


def operations_a_pair(job):
    """Forward and backward, in the linear layers and in attention, of real tokens alone."""
    encoder = job.encoder()
    width, inner = encoder.backbone.config.hidden_size, encoder.backbone.config.intermediate_size
    lengths = [len(ids) for batch in job.batches()[job.untimed :] for pair in batch for ids in encoder.tokenizer(pair)]
    products = sum(length * (4 * width**2 + 2 * width * inner + 2 * length * width) for length in lengths)
    return 6 * encoder.layers * products / (len(lengths) / 2)


def peer_settings(job):
    """What the sweep tries. All but the plain loss compute each forward pass twice, to save memory."""
    if job.device == "cpu":
        cached = [{"mini_batch_size": size} for size in (16, 8, 4, 2)]
        cached += [{"mini_batch_num_tokens": tokens} for tokens in (1024, 512, 256, 128)]
        return [{"sort": True, **each} for each in cached]
    cached = [{"mini_batch_size": size} for size in (job.batch, job.batch // 4)]
    cached += [{"mini_batch_num_tokens": tokens} for tokens in (16384, 2048)]
    return [{"sort": True, "unpadded": unpadded, **each} for unpadded in (True, False) for each in [{}, *cached]]


def recomputes(settings):
    return any(name.startswith("mini_batch") for name in settings)


def described(settings):
    words = [name if value is True else f"{name}={value}" for name, value in settings.items() if value]
    return ", ".join(["cached loss" if recomputes(settings) else "plain loss", *words])


def compare(title, job):
    candidates, rate = peer_settings(job), matrix_rate(job)
    swept = [speeds[0] for speeds, _ in run(training_peer.train, job, *candidates)]
    ranked = [candidates[index] for index in sorted(range(len(swept)), key=lambda index: -swept[index])]
    best, best_cached = f"ST, {described(ranked[0])}", next(filter(recomputes, ranked))
    ways = {
        "nearkin": (training_steps.train, {}),
        best: (training_peer.train, ranked[0]),
        "nearkin, recompute": (training_steps.train, {"recompute": True}),
        f"ST, {described(best_cached)}": (training_peer.train, best_cached),
    }
    found = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, (train, options) in ways.items():
            found[name] += run(train, job, options)
    if job.batch <= 64 or job.device != "cpu":  # padded to 128 tokens, 512 pairs need more memory than most hosts have
        found["ST, default"] = run(training_peer.train, job, {})
    speeds = {name: np.mean([both for both, _ in each], 0) for name, each in found.items()}
    rows = [
        {
            "way": name,
            "pairs/s": f"{speed[0]:.1f}",
            "each round": ", ".join(f"{each[0]:.1f}" for each, _ in found[name]),
            "nearkin's lead": speeds["nearkin"][0] / speed[0],
            "in CPU time": speeds["nearkin"][1] / speed[1],
            "lead with recompute": speeds["nearkin, recompute"][0] / speed[0],
            "peak GB": found[name][0][1],
        }
        for name, speed in speeds.items()
    ]
    print_table(title, rows)
    tried = zip(candidates, swept, strict=True)
    print_table("The peer's sweep", [{"ST": described(each), "pairs/s": f"{speed:.1f}"} for each, speed in tried])
    used = speeds["nearkin"][0] * operations_a_pair(job)
    print(f"\nReal tokens use {used / 1e9:.0f} of {rate / 1e9:.0f} GFLOPS: {used / rate:.1%}", flush=True)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--fp32", action="store_true", help="even where bf16 is native")
    arguments = parser.parse_args()
    device = arguments.device
    longer = 1 if device == "cpu" else 10
    for part in arguments.parts:
        corpus, batch, steps, untimed = PARTS[part]
        job = Job(
            arguments.data / "alignment" / corpus, batch, steps * longer, untimed * longer, device, arguments.fp32
        )
        compare(f"{corpus}, batch {batch}, {'bf16' if job.in_bf16 else 'fp32'}", job)


if __name__ == "__main__":
    main()
