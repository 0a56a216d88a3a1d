"""Starting a rank takes ten seconds, so one script makes all runs whose point is not the command."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from stand_ins import TASKS

from nearkin.storage.run_folder import RunFolder
from nearkin.storage.weights import read_checkpoint

ROOT = Path(__file__).parents[2]
ON_TWO = ["trainer=ddp", "trainer.accelerator=cpu"]
WITH_ALL_OPTIONS = ["matryoshka.sizes=[8]", "distil.teacher=${encoder.name}", "encoder.lora.rank=2"]
WITH_ALL_OPTIONS += ["data_sets.small.batch_size=8", "data_sets.large.batch_size=32"]
OF_EACH_TASK = {
    "jisr_align": WITH_ALL_OPTIONS,
    "execution_stage2": ["+encoder.noise=0"],  # which each rank draws for itself, like dropout
    "ircp": ["task.head_dropout=0", "task.head_lr_factor=1"],
}
SCRIPT = """
import sys
import torch
from lightning import Trainer
import nearkin.runs.concluding
from nearkin.datamodules import PlanDataModule
from nearkin.detection.model import new_encoder
from nearkin.tasks import ExecutionStage1

def plain(devices):
    torch.manual_seed(0)
    task = ExecutionStage1(new_encoder("provenance", dropout=0.0), lr=1e-4)
    trainer = Trainer(accelerator="cpu", devices=devices, max_epochs=2, logger=False, enable_checkpointing=False)
    trainer.fit(task, datamodule=PlanDataModule(classes="benign"))
    return task.state_dict()

assert sys.argv[1:] == ["own-argument"]
nearkin.runs.concluding.write_run_report = lambda *arguments: None
on_one = plain(1)
first, *_ = [nearkin.train(overrides) for overrides in RUNS]
torch.testing.assert_close(plain(2), on_one, atol=1e-5, rtol=0)
second = nearkin.fit(ExecutionStage1(), PlanDataModule(classes="benign"), "second", accelerator="cpu", devices=2)
longer = {"resume": "second", "max_steps": 42, "accelerator": "cpu", "devices": 2}
third = nearkin.fit(ExecutionStage1(), PlanDataModule(classes="benign"), "third", **longer)
print("results", *(result and result.run.result()["steps"] for result in (first, second, third)))
"""


def assert_same_weights(*runs):
    torch.testing.assert_close(*(read_checkpoint(run.last_checkpoint)["state_dict"] for run in runs), atol=1e-5, rtol=0)


def test_a_scripts_runs_on_two_ranks_learn_what_one_rank_does(nearkin, quick):
    short = ["encoder.dropout=0.0", "trainer.max_steps=4", "task.lr=1e-4"]
    settings = {task: [*quick[task], *OF_EACH_TASK.get(task, []), *short] for task in TASKS}
    runs = [[*settings[task], *ON_TWO, *([f"output_dir=two/{task}"] if task != TASKS[0] else [])] for task in TASKS]
    Path("script.py").write_text(f"RUNS = {runs!r}{SCRIPT}")
    finished = subprocess.run(
        [sys.executable, "script.py", "own-argument"], capture_output=True, text=True, timeout=400
    )
    assert "results 4 40 42" in finished.stdout and "results None None" in finished.stdout, finished.stderr[-3000:]
    (unnamed,) = Path("runs").iterdir()
    for task in TASKS:
        nearkin("train", *settings[task], "trainer.accelerator=cpu", f"output_dir=one/{task}")
        one, two = RunFolder(f"one/{task}"), RunFolder(f"two/{task}" if task != TASKS[0] else unnamed)
        assert_same_weights(one, two)
        assert two.curve("loss")[1] == pytest.approx(one.curve("loss")[1], rel=1e-4)
        assert two.result()["warm_start"] == pytest.approx(one.result()["warm_start"])
        assert two.result()["shipped"] == one.result()["shipped"]


def test_two_ranks_stop_under_one_entry_point_and_resume_under_the_other(nearkin, quick, tmp_path):
    settings = [*quick["execution_stage1"], "encoder.dropout=0.0", "task.lr=1e-5", "trainer.max_steps=80"]
    run, settings = RunFolder(tmp_path / "two"), [*settings, "checkpoint.every_n_steps=5"]
    command = [Path(sys.executable).with_name("nearkin"), "train", *settings, *ON_TWO, f"output_dir={run.path}"]
    process = subprocess.Popen(command)
    while not run.last_checkpoint.exists() and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGTERM)
    assert process.wait(120) == 143 and read_checkpoint(run.last_checkpoint)["global_step"] < 80
    command = [sys.executable, "-m", "src.run", f"resume={run.path}", "--config-dir", tmp_path]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=240)
    assert finished.returncode == 0 and finished.stdout.count("The report is") == 1, finished.stderr
    nearkin("train", *settings, "output_dir=one")
    assert_same_weights(run, RunFolder("one"))
