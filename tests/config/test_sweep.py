import ast
import csv
import statistics
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from IPython.display import Image

from nearkin.storage.run_folder import RunFolder

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


def summary(folder):
    with Path(folder, "summary.csv").open(newline="") as stream:
        return list(csv.DictReader(stream))


def pictures_of(notebook):
    """Its cells run in this process, which has the libraries loaded already."""
    names, shown = {}, []
    for cell in nbformat.read(NOTEBOOKS / notebook, 4).cells:
        for statement in ast.parse(cell.source).body if cell.cell_type == "code" else ():
            shown.append((eval if isinstance(statement, ast.Expr) else exec)(ast.unparse(statement), names))
    return sum(isinstance(each, Image) and each.format == "png" for each in shown)


def test_a_sweep_ranks_its_jobs_and_goes_on_where_it_stopped(nearkin, quick, tmp_path, monkeypatch):
    command = [
        "train",
        "-m",
        *quick["execution_stage1"],
        "+task.betas=[0.9,0.99]",
        "gate.require=gain",
        "task.lr=0,1e30,3e-3,-1",
        "seed=0,1",
        "output_dir=sweep",
    ]
    assert nearkin(*command).status == 0
    rows = summary("sweep")
    assert [row["status"] for row in rows] == ["shipped"] * 2 + ["lost"] * 2 + ["failed"] * 2 + ["refused"] * 2
    scores = [RunFolder(f"sweep/seed={seed},task.lr=0.003").result()["best"] for seed in (0, 1)]
    assert [float(rows[0][name]) for name in ("best", "mean", "spread")] == pytest.approx(
        [max(scores), statistics.mean(scores), statistics.stdev(scores)]
    )

    finished, stopped = (RunFolder(f"sweep/seed={seed},task.lr=0.003") for seed in (0, 1))
    written = finished.result_file.stat().st_mtime_ns
    stopped.result_file.unlink()
    assert "Resuming from step 40" in nearkin(*command).err
    assert summary("sweep") == rows and finished.result_file.stat().st_mtime_ns == written
    monkeypatch.setenv("NEARKIN_SWEEP", str(tmp_path / "sweep"))
    assert pictures_of("sweep.ipynb") == 3
    other = nearkin(*command, "task.weight_decay=0.5")
    assert other.status == 2 and "another task.weight_decay" in other.err and summary("sweep")[:4] == rows[:4]


def test_a_sweep_of_losers_exits_1(nearkin, quick):
    assert (
        nearkin("train", "-m", *quick["execution_stage1"], "task.lr=0", "seed=0,1", "trainer.max_steps=2").status == 1
    )


def test_the_energy_notebook_makes_its_own_run():
    assert pictures_of("energy_gap.ipynb") == 5


def test_submitit_saves_requeues_and_resumes(quick, trained, tmp_path):
    (tmp_path / "preempted.py").write_text(
        "import os, signal\n"
        "from nearkin.tasks.execution_stage1 import ExecutionStage1\n"
        "class Task(ExecutionStage1):\n"
        "    def on_train_batch_start(self, batch, index):\n"
        "        if self.global_step == 6:\n"
        "            os.kill(os.getpid(), signal.SIGUSR2)\n"
    )
    settings = [
        *quick["execution_stage1"],
        "task._target_=preempted.Task",
        "hydra/launcher=submitit_local",
        "hydra.launcher.timeout_min=20",
    ]
    command = [sys.executable, "-m", "nearkin", "train", "-m", *settings, "output_dir=sweep", "--config-dir", tmp_path]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=240)
    assert finished.returncode == 0, finished.stderr
    assert any("Resuming from step 7" in log.read_text() for log in tmp_path.rglob("*_log.err"))
    weights = [
        (run / "final/model.safetensors").read_bytes() for run in (tmp_path / "sweep/job", trained("execution_stage1"))
    ]
    assert weights[0] == weights[1]


def test_the_slurm_launcher_follows_the_trainer(nearkin):
    shown = nearkin("train", "task=ircp", "hydra/launcher=slurm", "--cfg", "hydra", "-p", "hydra.launcher").out
    assert "SlurmLauncher" in shown and "tasks_per_node: ${trainer.devices}" in shown and "max_num_timeout: 20" in shown
