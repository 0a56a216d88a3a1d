"""What the first release stored opens in every later one. Never regenerate these fixtures."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from nearkin import Aligner, Detector, SentenceTransformerICP
from nearkin.conversations.database import read_messages
from nearkin.encoders.text import TextEncoder

STORED = Path(__file__).parents[1] / "format_1"
EXPECTED = json.loads((STORED / "expected.json").read_text(encoding="utf-8"))


def test_text_encoder():
    encoder = TextEncoder.load(STORED / "text_encoder")
    np.testing.assert_allclose(encoder.encode(EXPECTED["texts"], "en"), EXPECTED["text_vectors"], atol=1e-5)
    assert Aligner(encoder, center="global", del_cost=50).align(["نعم"], ["yes"])[0][:2] == ((0,), (0,))


def test_conversation_model():
    model = SentenceTransformerICP.load(STORED / "conversation_model")
    np.testing.assert_allclose(model.encode(EXPECTED["texts"]), EXPECTED["conversation_vectors"], atol=1e-5)
    np.testing.assert_allclose(model.predict_coordinates(EXPECTED["texts"]), EXPECTED["predicted"], atol=1e-5)


@pytest.mark.parametrize("name", ["provenance_detector", "graph_detector"])
def test_detector(name):
    assert Detector.load(STORED / name).score(EXPECTED["trace"]).energy == pytest.approx(EXPECTED[name], abs=1e-4)


def test_plan_encoder(nearkin):
    outcome = nearkin(
        "train", "task=execution_stage2", f"task.init_from={STORED / 'plan_encoder'}", "trainer.max_steps=1"
    )
    assert outcome.status in (0, 1) and "Encoder: provenance, 541 parameters" in outcome.err


def test_run_folder(nearkin, tmp_path):
    shutil.copytree(STORED / "run", tmp_path / "run")
    shutil.copy(STORED / "traces.jsonl", tmp_path)
    assert "Resuming from step 4 of 8" in nearkin("train", "resume=run").err
    assert json.loads((tmp_path / "run/result.json").read_text())["best"] == pytest.approx(
        EXPECTED["resumed"], rel=1e-3
    )


def test_database():
    messages = read_messages(STORED / "conversations.db")
    assert messages.texts == EXPECTED["texts"] and messages.parents.tolist() == [-1, 0]
    np.testing.assert_allclose(messages.coordinates, EXPECTED["coordinates"])
