"""What the benchmarks share: the data folder's flag, running a command, and printing a table."""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from nearkin.cli import main

NEARKIN = [sys.executable, "-m", "nearkin"]


def argument_parser(description: str | None, data: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("--data", type=Path, required=True, help="the data folder; see docs/benchmarks.md")
    parser.add_argument("--work", type=Path, default=Path("runs/benchmarks"), help="where runs and caches go")
    return parser


@dataclass
class Finished:
    status: int
    output: str
    seconds: float
    private_gb: float  # the peak of the process's memory that no file backs
    resident_gb: float
    errors: str
    cpu_seconds: float


def _cpu_seconds_of_children() -> float:
    return os.times().children_user + os.times().children_system


def measure(command: list, allowed: tuple[int, ...] = (0,), folder: Path | None = None) -> Finished:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began, used, peak, resident = time.perf_counter(), _cpu_seconds_of_children(), 0, 0
        process = psutil.Popen([str(part) for part in command], stdout=output, stderr=errors, cwd=folder)
        while process.poll() is None:
            try:
                memory = process.memory_info()
                peak = max(peak, memory.rss - getattr(memory, "shared", 0))
                resident = max(resident, memory.rss)
                process.wait(0.05)
            except (psutil.TimeoutExpired, subprocess.TimeoutExpired, psutil.NoSuchProcess):
                continue
        seconds, used = time.perf_counter() - began, _cpu_seconds_of_children() - used
        output.seek(0)
        errors.seek(0)
        if process.returncode not in allowed:
            raise RuntimeError(f"{command} exited {process.returncode}:\n{errors.read()[-3000:]}")
        return Finished(process.returncode, output.read(), seconds, peak / 1e9, resident / 1e9, errors.read(), used)


def _train_quietly(arguments: list[str]) -> None:
    sys.stdout = sys.stderr  # standard output is for the tables
    main(["train", *arguments])


def train(folder: Path, *overrides: object) -> dict:
    """A run's `result.json`. A finished run in `folder` is reused, so that a long benchmark can be restarted."""
    if not (folder / "result.json").exists():
        arguments = [f"resume={folder}"] if (folder / "nearkin.json").exists() else [*overrides, f"output_dir={folder}"]
        os.environ["HF_DATASETS_DISABLE_PROGRESS_BARS"] = "1"
        context = multiprocessing.get_context("forkserver")  # imports the training stack once for all runs
        context.set_forkserver_preload(["nearkin.config.objects", "nearkin.tasks.jisr", "nearkin.tasks.ircp"])
        process = context.Process(target=_train_quietly, args=(list(map(str, arguments)),))
        process.start()
        process.join()
        if process.exitcode not in (0, 1):
            raise RuntimeError(f"The run in {folder} exited {process.exitcode}.")
    return json.loads((folder / "result.json").read_text())


def print_table(title: str, rows: list[dict]) -> None:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        cells = [row.get(column, "") for column in columns]
        print(
            f"| {' | '.join(f'{cell:.3f}' if isinstance(cell, float) else str(cell) for cell in cells)} |", flush=True
        )
