"""Each family of dense model trains, and its export gives the scored vectors in plain sentence-transformers."""

import numpy as np
import pytest
import stand_ins
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import LayerNorm, Pooling, Transformer
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from nearkin import Evaluation, InputError, fit
from nearkin.datamodules import ConversationDataModule, ParallelDataModule
from nearkin.encoders import TextEncoder
from nearkin.encoders.centring import centre
from nearkin.tasks import IRCPTask, JisrTask
from nearkin.tasks.jisr import encode_sides

TEXTS = [text for pair in stand_ins.toy_pairs(8) for text in pair] + ["bar " * 60]
PROMPTS = {"ar": "query: ", "en": "passage:"}
WAYS = [(family, None) for family in stand_ins.FAMILIES]
WAYS += [(family, {"rank": 4}) for family in stand_ins.FAMILIES if family != "static"]


class JisrByAgreement(JisrTask):
    """A few steps raise a random model's cosines surely, and its F1 only by luck. The aligner still runs."""

    metric, must_not_fall = "agreement", ()

    def evaluate(self, split):
        sides = encode_sides(self.encoder, self.data.pairs[split], self.data.languages)
        agreement = torch.cosine_similarity(*map(centre, sides)).mean()
        return Evaluation(super().evaluate(split).figures | {"agreement": agreement})


@pytest.mark.parametrize(("family", "lora"), WAYS)
def test_a_family_trains_with_prompts_and_is_served_as_scored(backbone, pairs_file, tmp_path, family, lora):
    torch.manual_seed(0)
    layer = None if family == "static" else 2
    encoder = TextEncoder(backbone(family), layer, max_length=32, prompts=PROMPTS, lora=lora, freeze_token_table=False)
    before = encoder.eval().encode(TEXTS, "ar")
    data = ParallelDataModule(pairs_file, batch_size=32, join=0.1, limit=300)
    task = JisrByAgreement(encoder=encoder.train(), lr=0.2 if family == "static" else 0.01)
    result = fit(task, data, tmp_path / "run", max_steps=16, val_check_interval=16, precision="32-true")
    assert result.shipped and (encoder.encode(TEXTS, "ar") - before).abs().max() > 0.01
    served = SentenceTransformer(str(result.final))
    assert not [name for name in served.state_dict() if "lora" in name]
    for name in (*PROMPTS, None):
        np.testing.assert_allclose(served.encode(TEXTS, prompt_name=name), encoder.encode(TEXTS, name), atol=1e-5)
    assert not torch.allclose(encoder.encode(TEXTS, "ar"), encoder.encode(TEXTS, "en"))
    assert TextEncoder(result.final).tokenizer.prompts == PROMPTS


@pytest.mark.parametrize("family", ["t5", "modernbert", "qwen3", "chat", "static"])
def test_a_warm_start_gives_the_vectors_of_plain_sentence_transformers(backbone, family):
    plain = SentenceTransformer(str(backbone(family))).encode(TEXTS)
    np.testing.assert_allclose(TextEncoder.load(backbone(family)).encode(TEXTS), plain, atol=1e-5)


def test_nllb_loads_with_its_translators_weights(backbone):
    inputs = AutoTokenizer.from_pretrained(backbone("nllb"))(TEXTS[0], return_tensors="pt", return_token_type_ids=False)
    states = AutoModelForSeq2SeqLM.from_pretrained(backbone("nllb")).get_encoder()(**inputs).last_hidden_state
    torch.testing.assert_close(TextEncoder.load(backbone("nllb")).encode(TEXTS[:1]), states.mean(1), atol=1e-5, rtol=0)


@pytest.mark.parametrize("family", ["static", "gpt2"])
def test_a_text_without_tokens_gets_a_zero_vector(backbone, family):
    vectors = TextEncoder.load(backbone(family)).encode(["", "bar", ""])
    assert vectors.abs().sum(1).bool().tolist() == [False, True, False]


@pytest.mark.parametrize("family", ["t5", "gpt2", "chat", "static"])
def test_a_texts_own_tokens_leave_out_the_prompt_and_the_special_ones(backbone, family):
    tokenizer = TextEncoder(backbone(family), prompts=PROMPTS).tokenizer
    (ids,) = tokenizer(["bar"], "ar")
    assert tokenizer.pretrained.convert_ids_to_tokens(ids[tokenizer.own_tokens("ar")]) == ["bar"]


@pytest.mark.parametrize(
    "mode", ["mean", "cls", "max", "lasttoken", "weightedmean", "mean_sqrt_len_tokens", ("cls", "mean")]
)
def test_each_pooling_without_the_prompt(bert, mode):
    pooling = Pooling(32, mode, include_prompt=False)
    model = SentenceTransformer(modules=[Transformer(str(bert)), pooling, LayerNorm(pooling.get_embedding_dimension())])
    found = TextEncoder(model, prompts={"q": "bar ber "}).eval().encode(TEXTS, "q")
    np.testing.assert_allclose(found, model.encode(TEXTS, prompt="bar ber "), atol=1e-5)


@pytest.mark.parametrize("family", ["static", "qwen3"])
def test_ircp_serves_its_default_prompt(backbone, database, tmp_path, family):
    lora = None if family == "static" else {"rank": 2}
    task = IRCPTask(TextEncoder(backbone(family), prompts={"default": "query: "}, lora=lora), lr=1e-2)
    fit(task, ConversationDataModule(database=database), tmp_path / "run", max_steps=2, precision="32-true")
    task.model.save(tmp_path / "model")
    served = SentenceTransformer(str(tmp_path / "model"))
    assert served.prompts[served.default_prompt_name] == "query: "
    np.testing.assert_allclose(served.encode(TEXTS), task.model.encode(TEXTS), atol=1e-5)


def test_a_prompt_that_no_text_would_get_is_refused(nearkin, quick):
    outcome = nearkin("train", *quick["jisr_align"], "encoder.prompts.arabic='query: '")
    assert outcome.status == 2 and "Choose from: ar, en, default" in outcome.err


def test_a_model_that_is_not_dense_is_refused(bert, tmp_path):
    SentenceTransformer(modules=[Transformer(str(bert))]).save(str(tmp_path), create_model_card=False)
    with pytest.raises(InputError, match="Use a dense model"):
        TextEncoder(tmp_path)
