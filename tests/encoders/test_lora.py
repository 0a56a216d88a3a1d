import numpy as np
import pytest
import stand_ins
import torch
from peft import LoraConfig, get_peft_model
from sentence_transformers import SentenceTransformer
from transformers import AutoModelForSequenceClassification

from nearkin import InputError, RunFolder
from nearkin.encoders import TextEncoder
from nearkin.storage.weights import read_checkpoint

TEXTS = [text for pair in stand_ins.toy_pairs(8) for text in pair]
ADAPTER = {"r": 2, "target_modules": ["query", "value"], "init_lora_weights": False}


def test_only_adapters_train_and_are_stored(nearkin, quick):
    outcome = nearkin("train", *quick["jisr_align"], "encoder.lora.rank=8", "task.lr=2e-2", "output_dir=run")
    assert outcome.status == 0, outcome.err
    stored = read_checkpoint(RunFolder("run").last_checkpoint)["state_dict"]
    assert {name for name in stored if ".lora_" not in name} == {"log_scale"} and len(stored) == 1 + 2 * 2 * 6


def test_the_unpadded_pass_gives_the_padded_gradients_and_saving_changes_no_weight(bert, tmp_path):
    encoder = TextEncoder(bert, dropout=0.0, lora={"rank": 2})
    adapters = [weight for weight in encoder.parameters() if weight.requires_grad]
    for weight in adapters:
        torch.nn.init.normal_(weight, std=0.1)
    fast, padded = encoder(TEXTS), encoder.model(encoder.model.preprocess(TEXTS))["sentence_embedding"]
    gradients = [torch.autograd.grad(each[:, ::2].sum(), adapters) for each in (fast, padded)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)
    before = {name: weight.clone() for name, weight in encoder.state_dict().items()}
    encoder.save(tmp_path)
    torch.testing.assert_close(encoder.state_dict(), before, atol=0, rtol=0)
    np.testing.assert_allclose(SentenceTransformer(str(tmp_path)).encode(TEXTS), fast.detach(), atol=1e-5)


@pytest.mark.parametrize("saved_by", ["sentence-transformers", "peft"])
def test_an_adapter_folder_loads_merged(bert, tmp_path, saved_by):
    model, merged = SentenceTransformer(str(bert)), tmp_path / "merged"
    base = model.encode(TEXTS)
    if saved_by == "peft":
        get_peft_model(model[0].auto_model, LoraConfig(**ADAPTER)).save_pretrained(tmp_path / "adapter")
    else:
        model.add_adapter(LoraConfig(**ADAPTER))
        model.save(str(tmp_path / "adapter"), create_model_card=False)
    assert np.abs(model.encode(TEXTS) - base).max() > 1e-3
    encoder = TextEncoder.load(tmp_path / "adapter")
    assert encoder.backbone.encoder.layer[0].output.dense.weight.requires_grad
    encoder.save(merged)
    assert (merged / "model.safetensors").exists() and not (merged / "adapter_config.json").exists()
    np.testing.assert_allclose(SentenceTransformer(str(merged)).encode(TEXTS), model.encode(TEXTS), atol=1e-5)


def test_an_adapter_whose_weights_would_not_load_is_refused(bert, tmp_path):
    classifier = AutoModelForSequenceClassification.from_pretrained(bert)
    get_peft_model(classifier, LoraConfig(**ADAPTER)).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="does not fit the backbone"):
        TextEncoder(tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rank": 0}, "encoder.lora.rank is 0"),
        ({"r": 8}, "Its keys are rank"),
        ({"alpha": 8}, "no rank"),
        ({"rank": 2, "target_modules": ["q_proj"]}, "the linear layers are query, key"),
    ],
)
def test_wrong_settings_are_refused(bert, settings, message):
    with pytest.raises(InputError, match=message):
        TextEncoder(bert, lora=settings)


def test_a_missing_library_is_named(bert, monkeypatch):
    monkeypatch.setattr("nearkin.errors.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"nearkin\[lora\].*pip install peft"):
        TextEncoder(bert, lora={"rank": 2})
