"""The exported folder alone gives the selected model, to nearkin and to plain sentence-transformers."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from stand_ins import ENGLISH, make_bert, toy_pairs, write_rows

from nearkin import SentenceTransformerICP
from nearkin.datamodules.parallel import ParallelDataModule
from nearkin.encoders.text import TextEncoder
from nearkin.storage.run_folder import RunFolder

EXAMPLE = Path(__file__).parents[2] / "examples/retrieval"
TEXTS = [text for pair in toy_pairs(6) for text in pair]
CLASSIFIER = """
import torch
from safetensors.torch import load_file, save_file
from nearkin import Evaluation, Task

class HeadLeftOut(Task):
    metric = "accuracy"

    def __init__(self, **common):
        super().__init__(**common)
        self.head = torch.nn.Linear(self.encoder.dimension, 2)

    def classes(self, rows):
        return torch.tensor([int(label) for label in rows["passage"]])

    def training_step(self, batch, index):
        return torch.nn.functional.cross_entropy(self.head(self.encoder(batch["question"])), self.classes(batch))

    def evaluate(self, split):
        rows = self.data.splits[split]
        right = (self.head(self.encoder.encode(rows["question"])).argmax(1) == self.classes(rows)).float()
        return Evaluation({"accuracy": right.mean()}, right)

class Whole(HeadLeftOut):
    def export(self, folder):
        super().export(folder)
        save_file(self.head.state_dict(), folder / "head.safetensors")

    def load_exported(self, folder):
        super().load_exported(folder)
        self.head.load_state_dict(load_file(folder / "head.safetensors"))
"""


def configured(folder, include_prompt=True, **settings):
    for file, changes in (
        ("config_sentence_transformers.json", settings),
        ("1_Pooling/config.json", {"include_prompt": include_prompt}),
    ):
        (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | changes))
    return folder


@pytest.fixture
def prompted(bert, tmp_path):
    prompts = {"query": "bar ber bir ", "other": "tar "}
    return configured(shutil.copytree(bert, tmp_path / "prompted"), False, prompts=prompts, default_prompt_name="query")


@pytest.fixture
def retrieval(nearkin, bert):
    rows = [{"question": first, "passage": second} for first, second in toy_pairs(300)]
    settings = [f"data.train={write_rows(Path('rows.jsonl'), rows)}", f"encoder.name={bert}", "encoder.max_length=32"]
    settings += ["task.lr=5e-3", "trainer.max_steps=24", "--config-dir", EXAMPLE]
    return lambda *more: nearkin("train", "task=retrieval", *settings, *more)


def test_a_head_that_the_export_leaves_out_is_named(retrieval):
    Path("classifier.py").write_text(CLASSIFIER)
    data = []
    for split, times in (("train", 2), ("dev", 3)):
        rows = [{"question": f"{word} " * times, "passage": str(index % 2)} for index, word in enumerate(ENGLISH * 2)]
        data.append(f"data.{split}={write_rows(Path(f'{split}.jsonl'), rows)}")
    outcome = retrieval(*data, "task._target_=classifier.HeadLeftOut", "output_dir=headless")
    assert outcome.status == 3 and "lacks the trained head.weight, head.bias" in outcome.err
    assert not RunFolder("headless").final.exists()
    assert retrieval(*data, "task._target_=classifier.Whole", "output_dir=whole").status == 0
    assert "head.safetensors" in json.loads(Path("whole/final/nearkin.json").read_text())["checksums"]


@pytest.mark.parametrize("own_prompt", [True, False])
def test_a_users_task_is_served_as_it_was_scored(retrieval, prompted, own_prompt):
    settings = [f"encoder.name={prompted}", f"encoder.own_prompt={own_prompt}", "encoder.tags={question:dar}"]
    outcome = retrieval(*settings, "output_dir=run")
    assert outcome.status == 0 and "never used the prompts or tags" in outcome.err, outcome.err
    scored = TextEncoder(str(prompted), max_length=32, own_prompt=own_prompt).eval()
    weights = torch.load("run/checkpoints/best.ckpt")["state_dict"]
    scored.load_state_dict({name.removeprefix("encoder."): value for name, value in weights.items()}, strict=False)
    for name in (None, "query", "other", "question"):
        served = SentenceTransformer("run/final").encode(TEXTS, prompt_name=name)
        np.testing.assert_allclose(served, scored.encode(TEXTS), atol=1e-5)


def test_an_export_that_plain_sentence_transformers_reads_otherwise_is_not_shipped(retrieval, prompted, monkeypatch):
    monkeypatch.setattr(TextEncoder, "unpooled_tokens", lambda encoder, language: 0)
    outcome = retrieval(f"encoder.name={prompted}", "output_dir=run")
    assert outcome.status == 3 and "other vectors without a prompt name" in outcome.err


@pytest.mark.parametrize("own_head", [False, True])
@pytest.mark.parametrize("settings", [{}, {"include_prompt": False}, {"truncate_dim": 8}])
def test_prompts_and_truncation_agree_with_sentence_transformers(tmp_path, own_head, settings):
    folder = make_bert(tmp_path / "base", own_head=own_head)
    configured(folder, prompts={"query": "bar ber "}, default_prompt_name="query", **settings)
    plain, encoder = SentenceTransformer(str(folder)), TextEncoder(str(folder), tags={"ar": "tar"}).eval()
    np.testing.assert_allclose(encoder.encode(TEXTS), plain.encode(TEXTS), atol=1e-5)
    np.testing.assert_allclose(encoder.encode(TEXTS, "ar"), plain.encode(TEXTS, prompt="tar "), atol=1e-5)

    model = SentenceTransformerICP({"model_name": folder})
    torch.nn.init.normal_(model.heads.structure_projection.weight)
    model.save(tmp_path / "icp")
    for loaded in (SentenceTransformer(str(tmp_path / "icp")), SentenceTransformerICP.load(tmp_path / "icp")):
        np.testing.assert_allclose(loaded.encode(TEXTS), model.encode(TEXTS), atol=1e-4)


def test_a_batch_of_two_languages_leaves_out_each_ones_prompt(prompted, pairs_file):
    encoder = TextEncoder(str(prompted), tags={"ar": "tar"}).eval()
    data = ParallelDataModule(pairs_file, batch_size=4)
    data.load()
    data.connect(encoder)
    sides = zip(*data.training_sample()[:4], strict=True)
    expected = torch.cat([encoder.encode(texts, code) for texts, code in zip(sides, data.languages, strict=True)])
    torch.testing.assert_close(encoder(data.make_batch(np.arange(4), slice(0, 4), None).tokens), expected)


def test_a_first_release_model_keeps_ignoring_its_default_prompt(tmp_path):
    stored = Path(__file__).parents[1] / "format_1/text_encoder"
    folder = shutil.copytree(stored, tmp_path / "model")
    configured(folder, False, prompts={"query": "bar "}, default_prompt_name="query")
    assert torch.equal(TextEncoder.load(folder).encode(TEXTS), TextEncoder.load(stored).encode(TEXTS))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("task", ["jisr_align", "ircp"])
def test_no_file_of_the_export_is_mapped_when_its_folder_is_renamed(nearkin, quick, task, monkeypatch):
    replace, mapped = Path.replace, []

    def watching(path, target):
        if Path(target).name == "final":
            mapped.append(path.name in Path("/proc/self/maps").read_text())
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", watching)
    assert nearkin("train", *quick[task], "output_dir=run").status == 0 and mapped == [False]
