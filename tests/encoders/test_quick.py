"""The quick loader gives the vectors of transformers, or leaves the model to it."""

import json
import shutil
from pathlib import Path

import pytest
import stand_ins
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer, normalizers, pre_tokenizers
from transformers import AutoTokenizer, RobertaTokenizer, XLMRobertaTokenizer

from nearkin import InputError, SentenceTransformerICP
from nearkin.encoders.text import TextEncoder, load_encoder
from nearkin.encoders.text.cache import fingerprint
from nearkin.encoders.text.model_files import ModelFiles
from nearkin.encoders.text.quick import QuickEncoder
from nearkin.encoders.text.stored_tokenizer import StoredTokenizer
from nearkin.samples import SAMPLES

TEXTS = ["Bar  BER, café ", " بلر بنر\n", "", "[MASK] <mask> bar", "bar ber bir " * 200, "北京 ﬁ\u200b"]


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def assert_as_transformers(name, kind=QuickEncoder):
    loaded, plain = load_encoder(name), SentenceTransformer(str(name), device="cpu")
    assert type(loaded) is kind
    torch.testing.assert_close(loaded.encode(TEXTS), plain.encode(TEXTS, convert_to_tensor=True), atol=1e-5, rtol=0)
    return loaded


@pytest.mark.parametrize("own_head", [False, True])
@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_each_family(tmp_path, family, own_head):
    folder = stand_ins.make_bert(tmp_path, family, own_head)
    assert fingerprint(assert_as_transformers(folder)) == fingerprint(TextEncoder(folder))


def test_a_published_model_keeps_the_name_of_its_stored_vectors():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    assert fingerprint(assert_as_transformers(name)) == fingerprint(TextEncoder(name))


def test_jisr_in_both_precisions(monkeypatch):
    quick, whole = load_encoder("jisr"), TextEncoder.load("jisr")
    assert type(quick) is QuickEncoder and quick.identity() == whole.identity() and quick.means.keys() == {"ar", "en"}
    expected = whole.model.encode(TEXTS, convert_to_tensor=True)
    torch.testing.assert_close(quick.encode(TEXTS), expected, atol=1e-5, rtol=0)
    monkeypatch.setattr("nearkin.encoders.text.base.has_native_bf16", lambda device: True)
    whole.backbone.bfloat16()  # its token table too, which `for_inference` leaves as it is
    assert torch.equal(quick.for_inference("cpu").encode(TEXTS), whole.encode(TEXTS))


@pytest.mark.parametrize("own_prompt", [True, False])
def test_an_export_with_tags_prompts_and_a_language_layer(bert, tmp_path, own_prompt):
    encoder = TextEncoder(bert, tags={"ar": "bar"}, prompts={"en": "ber: ", "default": "bir "}, max_length=20)
    encoder.model[1].include_prompt, encoder.means = False, {"ar": torch.ones(32)}
    encoder.add_language_layer(torch.randn(2, 32))
    encoder.save(tmp_path)
    quick, whole = QuickEncoder(str(tmp_path), own_prompt), TextEncoder(tmp_path, own_prompt=own_prompt)
    for language in ("ar", "en", None):
        for raw in (True, False):
            assert torch.equal(quick.encode(TEXTS, language, raw=raw), whole.encode(TEXTS, language, raw=raw))
    assert fingerprint(quick) == fingerprint(whole) and torch.equal(quick.means["ar"], torch.ones(32))


def test_a_conversation_model(bert, tmp_path):
    model = SentenceTransformerICP({"model_name": bert})
    torch.nn.init.normal_(model.heads.structure_projection.weight)
    model.save(tmp_path / "model")
    loaded = SentenceTransformerICP.for_inference(tmp_path / "model")
    assert type(loaded.encoder) is QuickEncoder and loaded.encode(TEXTS) == pytest.approx(model.encode(TEXTS), abs=1e-5)


@pytest.mark.parametrize(
    "file, changes, kind",
    [
        ("tokenizer_config.json", {"do_lower_case": False}, QuickEncoder),
        ("tokenizer_config.json", {"truncation_side": "left", "model_max_length": 9}, QuickEncoder),
        ("tokenizer_config.json", {"split_special_tokens": True}, TextEncoder),
        ("tokenizer_config.json", {"extra_special_tokens": ["ber"]}, TextEncoder),
        ("sentence_bert_config.json", {"max_seq_length": 8}, QuickEncoder),
        ("sentence_bert_config.json", {"do_lower_case": True}, TextEncoder),
        ("1_Pooling/config.json", {"pooling_mode": "max"}, QuickEncoder),
        ("1_Pooling/config.json", {"pooling_mode": ["max", "mean"]}, TextEncoder),
        ("config.json", {"hidden_act": "relu"}, TextEncoder),
        ("config.json", {"layer_norm_eps": 0.1}, QuickEncoder),
        ("config_sentence_transformers.json", {"truncate_dim": 8}, TextEncoder),
    ],
)
def test_a_setting_is_followed_or_left_to_transformers(bert, tmp_path, file, changes, kind):
    edit(Path(shutil.copytree(bert, tmp_path / "model"), file), **changes)
    assert_as_transformers(tmp_path / "model", kind)


@pytest.mark.parametrize("family", ["roberta", "xlm-roberta"])
def test_a_tokenizer_whose_file_differs_from_what_transformers_builds(tmp_path, family):
    folder, special = stand_ins.make_bert(tmp_path, family), ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    if family == "roberta":
        made = RobertaTokenizer({piece: i for i, piece in enumerate([*special, *"ĠBabeir", "ba"])}, [("b", "a")])
    else:
        made = XLMRobertaTokenizer([(piece, -1.0) for piece in [*special, *"▁Babeir", "▁bar"]])
    made.model_max_length = 64
    made.save_pretrained(folder)
    stored = Tokenizer.from_file(str(folder / "tokenizer.json"))
    stored.normalizer, stored.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Metaspace()
    stored.save(str(folder / "tokenizer.json"))
    assert_as_transformers(folder)


@pytest.fixture(scope="module")
def multilingual():
    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    return StoredTokenizer(ModelFiles(name), "bert"), AutoTokenizer.from_pretrained(name)


@given(st.lists(st.text() | st.text(" .0aال北🜁\u064e\n"), min_size=1, max_size=4))
@example((SAMPLES / "dev_pairs.tsv").read_text(encoding="utf-8").splitlines())
def test_the_pieces_in_a_text_split_it_as_the_whole_vocabulary_does(multilingual, texts):
    stored, plain = multilingual
    stored._pieces._characters = 0
    assert stored(texts, 40, True)["input_ids"] == plain(texts, truncation=True, max_length=40)["input_ids"]
    assert "backend_tokenizer" not in vars(stored)


def test_other_architectures_and_broken_folders_are_left_to_transformers(backbone, bert, tmp_path):
    assert_as_transformers(backbone("modernbert"), TextEncoder)
    Path(shutil.copytree(bert, tmp_path / "cut"), "model.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="no whole model folder"):
        load_encoder(tmp_path / "cut")
