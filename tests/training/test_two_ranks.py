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
ENTRY_POINTS = ([sys.executable, "-m", "src.run"], [str(Path(sys.executable).with_name("nearkin")), "train"])
ON_TWO = ["trainer=ddp", "trainer.accelerator=cpu"]
WITH_ALL_OPTIONS = ["matryoshka.sizes=[8]", "distil.teacher=${encoder.name}", "encoder.lora.rank=2"]
WITH_ALL_OPTIONS += ["data_sets.small.batch_size=8", "data_sets.large.batch_size=32"]


@pytest.mark.parametrize("task", TASKS)
def test_two_ranks_learn_the_weights_that_one_does(nearkin, quick, task, tmp_path):
    settings = [
        *quick[task],
        *(WITH_ALL_OPTIONS if task == "jisr_align" else []),
        "encoder.dropout=0.0",
        *(["+encoder.noise=0"] if task == "execution_stage2" else []),  # which each rank draws for itself, like dropout
        "trainer.max_steps=4",
        "task.lr=1e-4",
        *(["task.head_dropout=0", "task.head_lr_factor=1"] if task == "ircp" else []),
    ]
    alone = nearkin("train", *settings, "trainer.accelerator=cpu", "output_dir=one")
    command = [
        *ENTRY_POINTS[TASKS.index(task) % 2],
        *settings,
        *ON_TWO,
        f"output_dir={tmp_path / 'two'}",
        "--config-dir",
        tmp_path,
    ]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=240)
    assert finished.returncode == alone.status and alone.status in (0, 1), finished.stderr
    assert finished.stdout.count("The report is") == 1
    one, two = (RunFolder(name) for name in ("one", "two"))
    learnt, expected = (read_checkpoint(run.last_checkpoint)["state_dict"] for run in (two, one))
    torch.testing.assert_close(learnt, expected, atol=1e-5, rtol=0)
    assert two.curve("loss")[1] == pytest.approx(one.curve("loss")[1], rel=1e-4)
    assert two.result()["warm_start"] == pytest.approx(one.result()["warm_start"])


def test_two_ranks_stop_and_resume(nearkin, quick, tmp_path):
    settings = [
        *quick["execution_stage1"],
        "encoder.dropout=0.0",
        "task.lr=1e-5",
        "trainer.max_steps=80",
        "checkpoint.every_n_steps=5",
    ]
    run = RunFolder(tmp_path / "two")
    process = subprocess.Popen([*ENTRY_POINTS[1], *settings, *ON_TWO, f"output_dir={run.path}"])
    while not run.last_checkpoint.exists() and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGTERM)
    assert process.wait(120) == 143 and read_checkpoint(run.last_checkpoint)["global_step"] < 80
    assert subprocess.run([*ENTRY_POINTS[1], f"resume={run.path}"], timeout=240).returncode == 0
    nearkin("train", *settings, "output_dir=one")
    torch.testing.assert_close(
        *(read_checkpoint(each.last_checkpoint)["state_dict"] for each in (run, RunFolder("one"))), atol=1e-5, rtol=0
    )


SCRIPT = """
import sys
import nearkin
from nearkin.datamodules import PlanDataModule
from nearkin.tasks import ExecutionStage1

assert sys.argv[1:] == ["own-argument"]
first = nearkin.train(["task=execution_stage1", "trainer=ddp", "trainer.accelerator=cpu", "trainer.max_steps=3"])
second = nearkin.fit(ExecutionStage1(), PlanDataModule(classes="benign"), "second", accelerator="cpu", devices=2)
longer = {"resume": "second", "max_steps": 42, "accelerator": "cpu", "devices": 2}
third = nearkin.fit(ExecutionStage1(), PlanDataModule(classes="benign"), "third", **longer)
print("results", *(result and result.run.result()["steps"] for result in (first, second, third)))
"""


def test_a_script_makes_several_runs_on_two_ranks(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py", "own-argument"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=240)
    assert "results 3 40 42" in finished.stdout and "results None None" in finished.stdout, finished.stderr[-3000:]
