import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import stand_ins
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoTokenizer, MarianMTModel

from nearkin import InputError
from nearkin.encoders.text import TextEncoder
from nearkin.encoders.text.chunks import pack
from nearkin.encoders.text.forward import _small_attention, dropout
from nearkin.storage.weights import read_checkpoint

TEXTS = [text for pair in stand_ins.toy_pairs(20) for text in pair] + ["bar " * 60]


@pytest.fixture(scope="module")
def bert_without_dropout(bert):
    return TextEncoder(str(bert), dropout=0.0)


def gradients(module, vectors):
    module.zero_grad()
    (vectors * torch.linspace(-1, 1, vectors.numel()).view_as(vectors)).sum().backward()
    return torch.cat([each.grad.flatten() for each in module.parameters() if each.grad is not None])


@pytest.mark.parametrize(
    ("family", "own_head"), [("bert", False), ("bert", True), ("xlm-roberta", False), ("mpnet", False)]
)
@pytest.mark.parametrize("compact", [False, True])
def test_chunks_give_the_padded_vectors_and_gradients(tmp_path, family, own_head, compact):
    folder = stand_ins.make_bert(tmp_path, family, own_head)
    encoder = TextEncoder(str(folder), dropout=0.0, token_budget=50, compact=compact)
    fast, padded = encoder(TEXTS), encoder.model(encoder.model.preprocess(TEXTS))["sentence_embedding"]
    torch.testing.assert_close(fast, padded, atol=1e-5, rtol=0)
    torch.testing.assert_close(gradients(encoder, fast), gradients(encoder, padded), atol=2e-4, rtol=1e-3)


@given(st.lists(st.lists(st.integers(5, 30), min_size=1, max_size=32), min_size=1, max_size=12))
def test_a_compact_chunk_gives_the_gradients_of_a_padded_one(bert_without_dropout, sequences):
    encoder, found = bert_without_dropout, []
    for encoder.compact in (False, True):
        found.append(gradients(encoder, encoder(encoder.pack(sequences))))
    torch.testing.assert_close(*found, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("family", ["bert", "mpnet"])
def test_attention_never_takes_the_kernel_that_is_built_for_each_shape(tmp_path, family):
    encoder, allowed = TextEncoder(str(stand_ins.make_bert(tmp_path, family))), []
    table = encoder.backbone.get_input_embeddings()
    table.register_forward_hook(lambda *_: allowed.append(torch.backends.cuda.cudnn_sdp_enabled()))
    encoder(TEXTS)
    assert set(allowed) == {False} and torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize("layer", [0, 1])
def test_a_cut_model_pools_that_layer(bert, layer):
    inputs = AutoTokenizer.from_pretrained(bert)(TEXTS[0], return_tensors="pt")
    states = AutoModel.from_pretrained(bert)(**inputs, output_hidden_states=True).hidden_states[layer]
    torch.testing.assert_close(
        TextEncoder(str(bert), layer).eval().encode(TEXTS[:1]), states.mean(1), atol=1e-5, rtol=0
    )


def test_recomputation_gives_the_plain_gradients_with_dropout(bert):
    found = []
    for recompute in (False, True):
        encoder = TextEncoder(str(bert), dropout=0.2, token_budget=40, recompute=recompute)
        torch.manual_seed(0)
        found.append(gradients(encoder, encoder(TEXTS)))
    torch.testing.assert_close(*found, atol=1e-5, rtol=1e-5)


def test_dropout_keeps_the_mean_and_differs_each_call():
    first, second = (dropout(torch.ones(200_000), 0.25) for _ in range(2))
    assert first.mean().item() == pytest.approx(1, abs=0.01)
    assert ((first == 0) & (second == 0)).float().mean().item() == pytest.approx(0.25**2, abs=0.01)


@given(st.lists(st.lists(st.integers(1, 99), min_size=1, max_size=40), min_size=1, max_size=30), st.integers(1, 200))
def test_packing_loses_nothing(sequences, budget):
    batch = pack(sequences, budget, 0)
    rows = [row[row > 0].tolist() for chunk in batch.chunks for group in chunk.groups(chunk.ids) for row in group]
    assert [rows[place] for place in batch.restore] == sequences


def test_marian_trains_its_token_table_and_exports_no_decoder(nearkin, quick, marian, trained, tmp_path):
    before = MarianMTModel.from_pretrained(marian).model
    tags = "encoder.tags={ar:'>>ara<<',en:'>>eng<<'}"
    outcome = nearkin(
        "train", *quick["jisr_align"], f"encoder.name={marian}", tags, "trainer.max_steps=80", "output_dir=run"
    )
    assert outcome.status == 0, outcome.err
    learnt = read_checkpoint(tmp_path / "run/checkpoints/best.ckpt")["state_dict"]
    assert not [name for name in learnt if "decoder" in name or "embed_positions" in name]
    exported = TextEncoder.load(tmp_path / "run/final")
    assert not torch.equal(exported.backbone.embed_tokens.weight, before.encoder.embed_tokens.weight)
    assert load_file(tmp_path / "run/final/model.safetensors").keys() == before.encoder.state_dict().keys()

    script = (
        "import sys, json; sys.modules['nearkin'] = None; from sentence_transformers import SentenceTransformer as S;"
        "texts = json.loads(sys.argv[1]);"
        "print(json.dumps([S(sys.argv[2]).encode(texts, prompt_name='ar').tolist(), "
        "S(sys.argv[3]).encode(texts).tolist()]))"
    )
    folders = [tmp_path / "run", trained("jisr_align")]
    plain = subprocess.check_output(
        [sys.executable, "-c", script, json.dumps(TEXTS), *(each / "final" for each in folders)]
    )
    for found, folder in zip(json.loads(plain), folders, strict=True):
        # The trained weights come from the checkpoint, and not from the export under test.
        base = (
            marian
            if folder == folders[0]
            else next(each for each in quick["jisr_align"] if "encoder.name" in each)[13:]
        )
        encoder = TextEncoder(str(base), tags=exported.tokenizer.tags if base == marian else None, max_length=48).eval()
        weights = read_checkpoint(folder / "checkpoints/best.ckpt")["state_dict"]
        encoder.load_state_dict({name.removeprefix("encoder."): value for name, value in weights.items()}, strict=False)
        language_layer = TextEncoder.load(folder / "final").model[-1].linear
        np.testing.assert_allclose(found, language_layer(encoder.encode(TEXTS, "ar")).detach(), atol=1e-5)


def test_a_translator_loads_with_its_encoder_weights(marian):
    inputs = AutoTokenizer.from_pretrained(marian)(TEXTS[0], return_tensors="pt")
    states = MarianMTModel.from_pretrained(marian).model.encoder(**inputs, output_hidden_states=True).hidden_states[1]
    torch.testing.assert_close(TextEncoder(str(marian), 1).eval().encode(TEXTS[:1]), states.mean(1), atol=1e-5, rtol=0)


def test_a_folder_cannot_select_a_foreign_class(bert, tmp_path):
    folder = shutil.copytree(bert, tmp_path / "model")
    modules = json.loads((folder / "modules.json").read_text())
    (folder / "modules.json").write_text(json.dumps([modules[0], modules[1] | {"type": "collections.Counter"}]))
    with pytest.raises(InputError, match=r"collections\.Counter"):
        TextEncoder(str(folder))


def test_a_model_that_cannot_be_downloaded_names_the_local_way(monkeypatch):
    def unreachable(*_, **__):
        raise OSError("no connection")

    monkeypatch.setattr("transformers.AutoConfig.from_pretrained", unreachable)
    with pytest.raises(InputError, match="--local-dir FOLDER"):
        TextEncoder("LaBSE")


def test_a_loaded_sentence_transformer_is_taken_as_it_is(bert):
    model = SentenceTransformer(str(bert))
    np.testing.assert_allclose(TextEncoder(model).eval().encode(TEXTS), model.encode(TEXTS), atol=1e-5)


@pytest.mark.parametrize("dtype, tolerance", [(torch.float32, 1e-5), (torch.bfloat16, 0.06)])
@pytest.mark.parametrize("width", [5, 100])
def test_attention_on_a_cpu_and_its_gradients_are_those_of_torch(width, dtype, tolerance):
    torch.manual_seed(0)
    parts, mask = torch.randn(3, 2, 4, width, 8).to(dtype).requires_grad_(), torch.zeros(2, 1, 1, width)
    mask[1, ..., 3:] = -torch.inf
    found = _small_attention(*parts, mask.to(dtype), 0).float()
    expected = torch.nn.functional.scaled_dot_product_attention(*parts.float(), mask)
    torch.testing.assert_close(found, expected, atol=tolerance, rtol=0)
    gradients = (torch.autograd.grad(each.square().sum() / width, parts) for each in (found, expected))
    torch.testing.assert_close(*gradients, atol=tolerance, rtol=0.02)
