"""A task is short to read and to write, and has what Lightning's users expect."""

import json
import re
import runpy
from pathlib import Path

import pytest
import stand_ins
import torch
from lightning import Trainer
from torch.utils.data import DataLoader

from nearkin.samples import SAMPLES

ROOT = Path(__file__).parents[2]


def test_a_jisr_step_runs_through_few_files(build):
    task, data, _ = build("jisr_align")
    functions = runpy.run_path(ROOT / "benchmarks/files_of_a_step.py")["functions_of_a_step"](task.encoder, data)
    assert {"JisrTask.training_step", "StepDataModule.batch_at"} <= {name for _, name in functions}
    assert len({file for file, _ in functions}) <= 12


def test_the_manuals_task_is_short_and_learns_under_a_plain_trainer(tmp_path, monkeypatch):
    """With a stand-in for the encoder, which a folder of its name supplies."""
    monkeypatch.chdir(tmp_path)
    stand_ins.make_bert(tmp_path / "all-MiniLM-L6-v2")
    rows = "".join(f"{question},{passage}\n" for question, passage in stand_ins.toy_pairs(600))
    Path("questions.csv").write_text(f"question,passage\n{rows}", encoding="utf-8")
    (program,) = re.findall(r"```python\n(.+?)```", (ROOT / "docs/extending.md").read_text("utf-8"), re.DOTALL)
    assert len(program.splitlines()) < 40
    torch.manual_seed(0)
    exec(program.replace("lr=1e-4", "lr=5e-3"), names := {})
    untrained = names["Answering"](names["TextEncoder"]("all-MiniLM-L6-v2"))
    untrained.attach(names["data"])
    before, after = (task.score("dev").figures["recall_at_3"] for task in (untrained, names["task"]))
    assert after > before + 0.2


@pytest.mark.parametrize("name", [*stand_ins.TASKS, "link_model"])
def test_predict_gives_the_vectors_of_the_model(build, name, tmp_path):
    task, data, _ = build(name)
    quiet = {"logger": False, "enable_progress_bar": False, "enable_checkpointing": False, "limit_val_batches": 0}
    trainer = Trainer(max_steps=1, default_root_dir=tmp_path, **quiet)
    trainer.fit(task, datamodule=data)
    if name.startswith("execution"):
        inputs = [json.loads(line) for line in (SAMPLES / "dev_traces.jsonl").read_text("utf-8").splitlines()[:5]]
    else:
        inputs = [text for _, text in stand_ins.toy_pairs(5)]
    vectors = torch.cat(trainer.predict(task, DataLoader(inputs, batch_size=2, collate_fn=list)))
    torch.testing.assert_close(vectors, task.eval()(inputs), atol=1e-5, rtol=0)
    assert len(vectors) == 5 and len(vectors.unique(dim=0)) > 1 and task.hparams.warmup == task.warmup
    if name in ("jisr_align", "ircp"):
        served = (task.encoder if name == "jisr_align" else task.model).encode(inputs)
        torch.testing.assert_close(vectors, torch.as_tensor(served), atol=1e-5, rtol=0)
        (columns,) = trainer.predict(task, DataLoader([{"text": text, "label": 1} for text in inputs], batch_size=5))
        torch.testing.assert_close(columns, {"text": vectors}, atol=1e-5, rtol=0)
