"""A damaged model, checkpoint or run is refused by name, and never used as if it were whole."""

import errno
import json
import math
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from stand_ins import make_bert

from nearkin import Aligner, Detector, InputError, SentenceTransformerICP
from nearkin.runs.record import Record
from nearkin.samples import SAMPLES
from nearkin.storage.run_folder import RunFolder
from nearkin.storage.weights import read_checkpoint

FORMAT_1 = Path(__file__).parents[1] / "format_1"
LOADERS = {"jisr_align": Aligner.load, "execution_stage2": Detector.load, "ircp": SentenceTransformerICP.load}


def zero_the_middle(path, size):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + size] = bytes(size)
    path.write_bytes(content)


@pytest.fixture
def unfinished(trained, tmp_path):
    run = RunFolder(shutil.copytree(trained("execution_stage1"), tmp_path / "run"))
    run.result_file.unlink()
    return run


@pytest.mark.parametrize("task", LOADERS)
def test_each_file_of_weights_has_a_checksum(trained, tmp_path, task):
    files = list((trained(task) / "final").rglob("*.safetensors"))
    assert files
    for number, file in enumerate(files):
        folder = shutil.copytree(trained(task) / "final", tmp_path / str(number))
        copy = folder / file.relative_to(trained(task) / "final")
        copy.write_bytes(file.read_bytes()[:-4] + b"\0\0\0\1")
        with pytest.raises(InputError, match=f"{file.name} does not match its checksum"):
            LOADERS[task](folder)
        copy.unlink()
        with pytest.raises(InputError, match=f"{file.name} is missing"):
            LOADERS[task](folder)


@pytest.mark.parametrize(
    ("name", "file", "load"),
    [
        ("provenance_detector", "model.safetensors", Detector.load),
        ("text_encoder", "model.safetensors", Aligner.load),
        ("text_encoder", "language_means.safetensors", Aligner.load),
        ("conversation_model", "heads.safetensors", SentenceTransformerICP.load),
    ],
)
def test_weights_without_a_checksum_are_refused_if_cut_or_nan(tmp_path, name, file, load):
    folder = shutil.copytree(FORMAT_1 / name, tmp_path / name)
    weights = {key: value.clone() for key, value in load_file(FORMAT_1 / name / file).items()}
    next(value for value in weights.values() if value.is_floating_point()).view(-1)[0] = math.nan
    save_file(weights, folder / file)
    with pytest.raises(InputError, match="holds NaN"):
        load(folder)
    (folder / file).write_bytes((FORMAT_1 / name / file).read_bytes()[:-20])
    with pytest.raises(InputError, match=r"damaged|no whole model"):
        load(folder)


def test_a_threshold_that_is_nan_would_flag_nothing(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "provenance_detector", tmp_path / "detector")
    manifest = json.loads((folder / "nearkin.json").read_text())
    (folder / "nearkin.json").write_text(json.dumps(manifest | {"threshold": math.nan}))
    with pytest.raises(InputError, match="no threshold"):
        Detector.load(folder)


@pytest.mark.parametrize("family", ["bert", "xlm-roberta", "mpnet"])
def test_a_model_without_its_vocabulary(tmp_path, family):
    folder = make_bert(tmp_path, family)
    (folder / "tokenizer.json").unlink()
    with pytest.raises(InputError, match="no whole model folder"):
        Aligner.load(folder)
    (folder / "tokenizer_config.json").unlink()
    with pytest.raises(InputError, match="no whole model folder"):
        Aligner.load(folder)


@pytest.mark.parametrize("name", ["last.ckpt", "best.ckpt"])
def test_a_checkpoint_with_a_zeroed_block(nearkin, unfinished, name):
    zero_the_middle(unfinished.checkpoints / name, 4096)
    outcome = nearkin("train", "resume=run")
    assert outcome.status == 2 and f"{name} is damaged" in outcome.err


def test_a_checkpoint_without_checksums_opens(tmp_path):
    torch.serialization.set_crc32_options(False)
    try:
        torch.save({"state_dict": {"weight": torch.ones(3)}}, tmp_path / "plain.ckpt")
    finally:
        torch.serialization.set_crc32_options(True)
    assert read_checkpoint(tmp_path / "plain.ckpt")["state_dict"]["weight"].tolist() == [1, 1, 1]


def test_nuls_in_the_metrics_cost_only_their_rows(nearkin, unfinished):
    whole = unfinished.metrics()
    zero_the_middle(unfinished.metrics_file, 200)
    outcome = nearkin("train", "resume=run")
    assert outcome.status == 0 and "metrics.csv is damaged" in outcome.err
    kept = [row for row in unfinished.metrics() if "loss" in row]
    assert 30 < len(kept) < 40 and all(row in whole for row in kept)


def test_calibrating_on_a_full_disk(nearkin, monkeypatch):
    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    outcome = nearkin("calibrate", SAMPLES / "dev_traces.jsonl", "-o", "mine")
    assert outcome.status == 3 and "No space left" in outcome.err and "Traceback" not in outcome.err
    assert not list(Path().iterdir())


@pytest.mark.parametrize("format_version", [1, 2])
def test_a_config_that_is_cut_anywhere_is_refused(unfinished, format_version):
    if format_version == 1:
        for name in ("nearkin.json", "config.yaml"):
            shutil.copy(FORMAT_1.with_name("format_1_runs") / "stopped/execution_stage1" / name, unfinished.path)
    whole = unfinished.config_file.read_text().replace("{stored}", "stored")
    unfinished.config_file.write_text(whole)
    assert Record.read(unfinished).values["trainer"]["max_steps"] == (24 if format_version == 1 else 40)
    line_ends = [index + 1 for index, character in enumerate(whole[:-1]) if character == "\n"]
    for length in [*range(0, len(whole), 17), *line_ends, len(whole) - 2]:
        unfinished.config_file.write_text(whole[:length])
        with pytest.raises(InputError, match=r"config\.yaml is (cut short|missing or damaged)"):
            Record.read(unfinished)


def test_a_run_that_needs_a_newer_releases_features_is_refused(nearkin, unfinished):
    manifest = unfinished.manifest()
    manifest["uses"]["provenance_features"] = 99
    (unfinished.path / "nearkin.json").write_text(json.dumps(manifest))
    outcome = nearkin("train", "resume=run")
    assert outcome.status == 2 and "provenance_features of a newer nearkin" in outcome.err
