from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import stand_ins
import torch
from huggingface_hub import ModelCard
from sentence_transformers import SentenceTransformer
from transformers import AutoTokenizer

from nearkin import RunFolder, SentenceTransformerICP
from nearkin.encoders import TextEncoder
from nearkin.encoders.text.onnx_graph import encode_with_onnx, open_onnx
from nearkin.reports.model_card import hub_header
from nearkin.storage.weights import read_checkpoint

TEXTS = [text for pair in stand_ins.toy_pairs(20) for text in pair] + ["bar " * 30]


@pytest.fixture
def export(nearkin):
    Path("texts.txt").write_text("\n".join(TEXTS), encoding="utf-8")
    return lambda source, *flags: nearkin("export", source, "-o", "out", "--texts", "texts.txt", "--json", *flags)


def vectors_of_graph(folder):
    inputs = AutoTokenizer.from_pretrained(folder)(
        TEXTS, padding=True, return_tensors="np", return_token_type_ids=False
    )
    return onnxruntime.InferenceSession(f"{folder}/onnx/model.onnx").run(["sentence_embedding"], dict(inputs))[0]


def test_a_checkpoint_is_served_with_its_own_weights(export, trained, bert):
    checkpoint = RunFolder(trained("jisr_align")).last_checkpoint
    (figures,) = export(checkpoint).rows
    encoder, weights = TextEncoder.load(bert), read_checkpoint(checkpoint)["state_dict"]
    encoder.load_state_dict({name.removeprefix("encoder."): value for name, value in weights.items()}, strict=False)
    served = TextEncoder.load("out")
    np.testing.assert_allclose(served.encode(TEXTS, raw=True), encoder.encode(TEXTS), atol=1e-5)
    np.testing.assert_allclose(SentenceTransformer("out").encode(TEXTS), served.encode(TEXTS), atol=1e-5)
    assert figures["largest_difference"] < 1e-5 and "need not have passed the gate" in Path("out/README.md").read_text()


def test_onnx_holds_ircps_heads(export, trained):
    final = trained("ircp") / "final"
    assert export(final, "--format", "onnx").rows[0]["largest_difference"] < 1e-5
    np.testing.assert_allclose(vectors_of_graph("out"), SentenceTransformerICP.load(final).encode(TEXTS), atol=1e-5)


def test_int8_reports_how_far_it_moved(export, trained):
    (figures,) = export(trained("jisr_align"), "--format", "onnx-int8").rows
    exact = TextEncoder.load(trained("jisr_align") / "final").encode(TEXTS)
    cosines = torch.cosine_similarity(torch.from_numpy(vectors_of_graph("out")), exact)
    assert figures["mean_cosine"] == pytest.approx(float(cosines.mean()), abs=2e-4) and figures["mean_cosine"] > 0.99
    assert figures["largest_difference"] > 1e-4


@pytest.mark.parametrize("family", ["static", "qwen3"])
def test_onnx_of_other_families(export, backbone, family):
    assert export(backbone(family), "--format", "onnx").rows[0]["largest_difference"] < 1e-4
    encoder = TextEncoder.load("out")
    torch.testing.assert_close(encode_with_onnx(open_onnx(Path("out")), encoder, ["bar"]), encoder.encode(["bar"]))


def test_what_cannot_be_exported_leaves_no_folder(export, trained, monkeypatch):
    detector = RunFolder(trained("execution_stage2"))
    for source, message in ((detector.final, "holds a detector"), (detector.best_checkpoint, "no text encoder")):
        outcome = export(source, "--format", "onnx")
        assert outcome.status == 2 and message in outcome.err and not Path("out").exists()
    monkeypatch.setattr("nearkin.errors.find_spec", lambda name: None)
    assert "pip install onnx onnxruntime" in export(detector.final, "--format", "onnx").err


def test_a_card_has_the_hubs_header(trained, tmp_path):
    data = ModelCard.load(trained("jisr_align") / "final/README.md").data
    assert (data.library_name, data.language, data.base_model) == ("sentence-transformers", ["ar", "en"], None)
    assert ModelCard(hub_header(tmp_path, "LaBSE") + "\n").data.base_model == "sentence-transformers/LaBSE"


def test_int8_below_its_floor_is_kept_only_on_request(export, bert, monkeypatch):
    monkeypatch.setattr("nearkin.runs.exporting._convert", lambda *_: TextEncoder(bert).encode(TEXTS).roll(1, 1))
    outcome = export(bert, "--format", "onnx-int8")
    assert outcome.status == 3 and "below 0.8" in outcome.err and not Path("out").exists()
    assert export(bert, "--format", "onnx-int8", "--min-cosine", "-1").rows[0]["lowest_cosine"] < 0.8
