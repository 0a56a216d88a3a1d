"""Parts that were not made for each other are refused, and never combined in silence."""

import shutil
from pathlib import Path

import pytest
import torch
from peft import LoraConfig, get_peft_model
from stand_ins import make_bert
from transformers import AutoModel, AutoTokenizer

from nearkin import Aligner, InputError, SentenceTransformerICP
from nearkin.alignment.link_model import LinkModel
from nearkin.encoders import TextEncoder
from nearkin.encoders.text import bundled


def change_one_weight(folder):
    model = AutoModel.from_pretrained(folder)
    model.embeddings.word_embeddings.weight.data[7] += 0.1
    model.save_pretrained(f"{folder}-changed")
    Path(f"{folder}-changed/model.safetensors").replace(Path(folder, "model.safetensors"))


@pytest.mark.parametrize("spare_rows", [0, 4])
def test_an_adapter_with_added_tokens(bert, tmp_path, spare_rows):
    model, tokenizer = AutoModel.from_pretrained(bert), AutoTokenizer.from_pretrained(bert)
    model.resize_token_embeddings(len(tokenizer) + spare_rows, mean_resizing=False)
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "base")
    tokenizer.add_tokens(["sourdough"])
    adapted = get_peft_model(AutoModel.from_pretrained(tmp_path / "base"), LoraConfig(r=2, target_modules=["query"]))
    for part in (adapted, tokenizer):
        part.save_pretrained(tmp_path / "adapter")
    with pytest.raises(InputError, match="added tokens that its base model lacks: 'sourdough'"):
        TextEncoder.load(tmp_path / "adapter")


@pytest.mark.parametrize("is_special", [False, True])
def test_a_token_without_a_row(bert, tmp_path, is_special):
    folder, tokenizer = shutil.copytree(bert, tmp_path / "model"), AutoTokenizer.from_pretrained(bert)
    tokenizer.add_tokens(["<image>"], special_tokens=is_special)
    tokenizer.save_pretrained(folder)
    if is_special:
        assert TextEncoder(folder).encode(["bar"]).shape == (1, 32)
    with pytest.raises(
        InputError, match=f"{len(tokenizer)} tokens, but the model's table has {len(tokenizer) - 1} rows"
    ):
        TextEncoder(folder).encode(["bar <image>"])


def test_the_bundled_adapter_on_other_weights(bert):
    with pytest.raises(InputError, match="gave other weights"):
        bundled.apply_adapters(TextEncoder.load(bert).backbone, "jisr")


def test_a_checkpoint_on_a_base_that_has_changed(nearkin, quick, bert):
    shutil.copytree(bert, "base")
    nearkin("train", *quick["jisr_align"], "encoder.name=base", "trainer.max_steps=1", "output_dir=run")
    change_one_weight("base")
    outcome = nearkin("export", "run/checkpoints/last.ckpt", "-o", "out")
    assert outcome.status == 2 and "checksum" in outcome.err and not Path("out").exists()
    assert nearkin("export", "run/checkpoints/last.ckpt", "-o", "out", f"encoder.name={bert}").status == 0


def test_a_link_model_with_another_encoder(nearkin, bert, pairs_file, tmp_path):
    settings = [f"encoder.name={bert}", f"data.train={pairs_file}", "data.limit=8", "trainer.max_steps=1"]
    nearkin("train", "task=link_model", *settings, "output_dir=run")
    assert nearkin("export", "run/checkpoints/best.ckpt", "-o", "links").status == 0
    renamed, other = shutil.copytree(bert, "renamed"), make_bert(tmp_path / "other", layers=1)
    link_model, in_bf16 = LinkModel.load(Path("links")), TextEncoder.load(renamed).bfloat16()
    assert link_model.suits(in_bf16) and str(bert.parent) not in Path("links/nearkin.json").read_text()
    with pytest.raises(InputError, match=f"fitted on the encoder {bert.name} .* suit other"):
        Aligner.load(other, link_model="links")


def test_encode_uses_no_dropout_and_keeps_the_mode(bert):
    encoder = TextEncoder(bert, dropout=0.5)
    assert torch.equal(encoder.encode(["bar ter"]), encoder.encode(["bar ter"])) and encoder.training


def test_coordinates_come_from_a_trained_head_and_lie_in_their_range(bert):
    model = SentenceTransformerICP({"model_name": bert})
    assert model.encode("bar").shape == (32,)
    with pytest.raises(InputError, match="never trained"):
        model.predict_coordinates("bar")
    model.predicts_coordinates, model.heads.coordinate_head.bias.data = True, torch.tensor([-99.0, 99, -99, 99])
    assert model.predict_coordinates("bar").tolist() == [0, 1, 0, 1]
