"""What the user sets takes effect or is refused, and nothing is set behind their back."""

import shutil
from pathlib import Path

import pytest
import yaml

from nearkin.config.command_line import read_command_line
from nearkin.config.compose import compose_config
from nearkin.formats.paths import find_files

MINILM = "paraphrase-multilingual-MiniLM-L12-v2"


@pytest.mark.parametrize(
    ("settings", "layer", "in_version_4"),
    [
        ([], 8, 8),
        (["encoder.name=LaBSE"], None, 5),
        ([f"encoder.name={MINILM}"], None, 8),
        ([f"encoder.name=sentence-transformers/{MINILM}"], None, 5),
        (["encoder.name=jisr", "encoder.layer=3"], 3, 3),
        (["experiment=jisr_hard_negatives", "encoder.name=jisr"], None, None),
    ],
)
def test_a_model_that_is_named_keeps_its_layers(nearkin, settings, layer, in_version_4):
    printed = nearkin("train", "task=jisr_align", *settings, "--cfg", "job", "--resolve").out
    config = compose_config(read_command_line(["task=jisr_align", *settings]))
    assert yaml.safe_load(printed)["encoder"]["layer"] == config.values["encoder"]["layer"] == layer
    config.join({"defaults": 4}, ())
    assert config.values["encoder"]["layer"] == in_version_4


@pytest.mark.parametrize(
    "key",
    [
        "gate.must_not_fall",
        "checkpoint.top_k",
        "matryoshka.size",
        "distil.weight",
        "lr",
        "optimizer.epsilon",
        "data.view.spread",
    ],
)
def test_a_key_that_nothing_reads(nearkin, key):
    outcome = nearkin("train", "task=execution_stage1", f"+{key}=1", "output_dir=run")
    assert outcome.status == 2 and key in outcome.err and not Path("run").exists(), outcome.err


def test_an_interpolation_reads_a_key(nearkin, quick):
    assert nearkin("train", *quick["execution_stage1"], "+rate=0.003", "task.lr=${rate}").status == 0


@pytest.mark.parametrize("name", ["loss/cosine.yaml", "loss/cosine.yml", "trainer/default.yaml", "optimizer/sgd.yaml"])
def test_a_users_file_behind_a_bundled_one(nearkin, name):
    Path("mine", name).parent.mkdir(parents=True)
    Path("mine", name).write_text("_target_: nearkin.losses.CoSENTLoss\n")
    outcome = nearkin("train", "--config-dir", "mine", "task=ircp", "loss=cosine", "--cfg", "job")
    assert outcome.status == 2 and str(Path("mine", name)) in outcome.err


def test_a_sampler_that_would_repeat_its_draws(nearkin):
    sampler = ["hydra.sweeper.sampler._target_=optuna.samplers.QMCSampler", "~hydra.sweeper.sampler.n_startup_trials"]
    outcome = nearkin("train", "-m", "hparams_search=optuna", "task=execution_stage1", "seed=1,2", *sampler)
    assert outcome.status == 2 and "QMCSampler" in outcome.err


def test_a_pattern_inside_a_folder_with_brackets(nearkin, pairs_file, monkeypatch):
    Path("corpus [v2]").mkdir()
    file = Path(shutil.copy(pairs_file, "corpus [v2]"))
    assert find_files("corpus [v2]/*.jsonl") == find_files("corpus*/**/*.jsonl") == [file]
    monkeypatch.chdir("corpus [v2]")
    config = compose_config(read_command_line(["task=jisr_align", "data.train=*.jsonl"]))
    assert find_files(config.values["data"]["train"]) == [Path(file.name).absolute()]
