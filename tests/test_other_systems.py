"""What holds on accelerators, on macOS and on Windows, checked on this system."""

import pickle
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
import stand_ins
from packaging.specifiers import SpecifierSet

from nearkin import SentenceTransformerICP
from nearkin.config.command_line import read_command_line
from nearkin.config.compose import compose_with_hydra_settings
from nearkin.config.sweep import gpus_to_ask_for
from nearkin.datamodules.parallel import ParallelDataModule
from nearkin.encoders.text import TextEncoder
from nearkin.training.trainer import _strategy

ROOT = Path(__file__).parents[1]


def test_every_task_and_command_on_the_pretend_accelerator(tmp_path):
    command = [sys.executable, "-m", "pytest", "tests/accelerator", "--accelerator=pretend", f"--basetemp={tmp_path}"]
    finished = subprocess.run([*command, "-p", "no:cacheprovider"], cwd=ROOT, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout[-6000:]


def test_a_spawned_loader_worker_gets_the_data_without_the_encoder(pairs_file, bert):
    data = ParallelDataModule(pairs_file, batch_size=8, join=0.25)
    data.load()
    data.connect(TextEncoder(str(bert)))
    sent = pickle.dumps(data)
    assert b"BertModel" not in sent and b"TextEncoder" not in sent
    ours, theirs = (each.batch_at(3).tokens.chunks[0].ids.tolist() for each in (data, pickle.loads(sent)))
    assert ours == theirs


def test_python_versions_that_hydra_fails_on_are_not_offered():
    offered = SpecifierSet(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"])
    assert "3.13.5" in offered and "3.14.0" not in offered


def test_threads_share_a_model_that_is_in_training_mode(bert):
    model, texts = SentenceTransformerICP({"model_name": bert}), [text for _, text in stand_ins.toy_pairs(30)]
    expected = model.encode(texts)
    with ThreadPoolExecutor(4) as pool:
        for vectors in pool.map(model.encode, [texts] * 40):
            np.testing.assert_array_equal(vectors, expected)
    assert model.heads.training and model.encoder.backbone.training


def test_the_ranks_get_longer_to_join_after_a_long_load(monkeypatch):
    monkeypatch.setattr("nearkin.training.trainer.DDPStrategy", dict)
    assert _strategy("ddp", 2, loading_seconds=3600)["timeout"] == timedelta(hours=4, minutes=30)


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ([], 1),
        (["trainer=ddp"], 2),
        (["trainer=ddp", "trainer.devices=8"], 8),
        (["trainer.devices=[0,1,2]"], 3),
        (["trainer=ddp", "hydra.launcher.gpus_per_node=4"], 4),
    ],
)
def test_slurm_is_asked_for_a_number_of_gpus(settings, count):
    line = read_command_line(["-m", "task=ircp", "seed=0,1", "hydra/launcher=slurm", *settings])
    job = [override for override in line.overrides if override != "seed=0,1"]
    launcher = compose_with_hydra_settings([*job, *gpus_to_ask_for(line)], None).hydra.launcher
    assert launcher.gpus_per_node == launcher.tasks_per_node == count
