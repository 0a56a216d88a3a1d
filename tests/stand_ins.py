"""Tiny models and toy data."""

import json
import random
import re
from pathlib import Path

import sentencepiece
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, StaticEmbedding, Transformer
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    BertTokenizer,
    MarianConfig,
    MarianMTModel,
    MarianTokenizer,
    PreTrainedTokenizerFast,
)

from nearkin.formats.documents.texts import Text
from nearkin.samples import SAMPLES

TASKS = ("jisr_align", "execution_stage1", "execution_stage2", "ircp")
ARABIC = [first + second + "ر" for first in "بتجدسفقم" for second in "لنعكص"]
ENGLISH = [first + second + "r" for first in "btgdsfkm" for second in "aeiou"]


def toy_pairs(count, seed=0):
    """A language that is translated word for word."""
    chance = random.Random(seed)
    sentences = [chance.sample(range(len(ARABIC)), chance.randint(3, 7)) for _ in range(count)]
    return [tuple(" ".join(words[index] for index in each) for words in (ARABIC, ENGLISH)) for each in sentences]


def scored_pairs(count, seed=0):
    """Rows for the similarity example. The score counts the words that are translated, of four."""
    rng, rows = random.Random(seed), []
    for _ in range(count):
        words, score = rng.sample(range(12), 8), rng.randint(0, 4)
        first, second = (ARABIC[word] for word in words[:4]), (ENGLISH[word] for word in words[4 - score : 8 - score])
        rows.append({"sentence1": " ".join(first), "sentence2": " ".join(second), "score": score})
    return rows


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return path


def make_bert(folder, family="bert", own_head=False, width=32, words=None, layers=2):
    torch.manual_seed(0)
    sample = re.findall(r"[a-z]+|[.,?!]", (SAMPLES / "conversations.jsonl").read_text().lower())
    tokens = dict.fromkeys(["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", *(words or [*ARABIC, *ENGLISH, *sample])])
    BertTokenizer({token: index for index, token in enumerate(tokens)}, model_max_length=128).save_pretrained(folder)
    sizes = {
        "hidden_size": width,
        "intermediate_size": 2 * width,
        "num_attention_heads": 2,
        "num_hidden_layers": layers,
    }
    config = AutoConfig.for_model(family, vocab_size=len(tokens), pad_token_id=1, max_position_embeddings=140, **sizes)
    AutoModel.from_config(config).save_pretrained(folder)
    head = [Pooling(width, "cls"), Dense(width, 24), Normalize()] if own_head else [Pooling(width, "mean")]
    SentenceTransformer(modules=[Transformer(str(folder)), *head]).save(str(folder), create_model_card=False)
    return folder


def make_marian(folder):
    torch.manual_seed(0)
    with (folder / "source.spm").open("wb") as stream:
        sentences = (text for pair in toy_pairs(300) for text in pair)
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=sentences, model_writer=stream, model_type="word", vocab_size=83, minloglevel=2
        )
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "source.spm"))
    tokens = dict.fromkeys(["</s>", "<unk>", *map(pieces.id_to_piece, range(83)), ">>ara<<", ">>eng<<", "<pad>"])
    (folder / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    files = (str(folder / name) for name in ("source.spm", "source.spm", "vocab.json"))
    translator = folder / "translator"
    MarianTokenizer(*files, model_max_length=128).save_pretrained(translator)
    sizes = {
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in (("layers", 2), ("ffn_dim", 64), ("attention_heads", 2))
    }
    last = len(tokens) - 1
    config = MarianConfig(
        vocab_size=len(tokens),
        d_model=32,
        max_position_embeddings=128,
        pad_token_id=last,
        decoder_start_token_id=last,
        scale_embedding=True,
        init_std=0.1,
        **sizes,
    )
    MarianMTModel(config).save_pretrained(translator)
    return translator


_SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "num_hidden_layers": 3}
_SEQ2SEQ = {"d_model": 32, "encoder_layers": 3, "decoder_layers": 1, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64}
_T5 = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 3, "num_heads": 2}
_CHAT = "{% for message in messages %}<s> {{ message.role }} {{ message.content }} </s> {% endfor %}"
# Each family's type, class, settings and special tokens. Each is saved whole, as its makers publish it.
FAMILIES = {
    "t5": ("t5", AutoModelForSeq2SeqLM, _T5, "$A </s>"),
    "nllb": ("m2m_100", AutoModelForSeq2SeqLM, _SEQ2SEQ | {"init_std": 0.1}, "<s> $A </s>"),
    "modernbert": ("modernbert", AutoModel, _SIZES | {"local_attention": 4}, "<s> $A </s>"),
    "qwen3": ("qwen3", AutoModelForCausalLM, _SIZES | {"num_key_value_heads": 1, "head_dim": 16}, "$A </s>"),
    "chat": ("llama", AutoModelForCausalLM, _SIZES, "$A"),
    "gpt2": ("gpt2", AutoModelForCausalLM, {"n_embd": 32, "n_head": 2, "n_layer": 3}, "$A"),
    "static": (None, None, None, "<s> $A </s>"),
}


def make_backbone(folder, family):
    torch.manual_seed(0)
    words = ["<unk>", "<pad>", "<s>", "</s>", "query", "passage", ":", "user", "system", *ARABIC, *ENGLISH]
    pieces = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "<unk>"))
    pieces.pre_tokenizer = pre_tokenizers.Whitespace()
    model_type, auto_class, sizes, template = FAMILIES[family]
    pieces.post_processor = processors.TemplateProcessing(template, special_tokens=[("<s>", 2), ("</s>", 3)])
    if family == "static":
        model = SentenceTransformer(modules=[StaticEmbedding(pieces, embedding_dim=32)])
        model.save(str(folder), create_model_card=False)
        return folder
    settings = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "model_max_length": 128}
    settings |= {"padding_side": "left"} if family == "gpt2" else {"pad_token": "<pad>"}
    settings |= {"chat_template": _CHAT} if family == "chat" else {}
    PreTrainedTokenizerFast(tokenizer_object=pieces, **settings).save_pretrained(folder)
    ids = {"vocab_size": len(words), "pad_token_id": 1, "bos_token_id": 2, "eos_token_id": 3}
    auto_class.from_config(AutoConfig.for_model(model_type, **ids, **sizes)).save_pretrained(folder)
    return folder


def trace(request, *steps, **fields):
    """A row in OpenAI form. A step is (tool, arguments, output), with no output for a call that has not run."""
    messages = [{"role": "user", "content": request}]
    for number, (tool, arguments, *output) in enumerate(steps, start=1):
        call = {"id": f"c{number}", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages += [{"role": "tool", "tool_call_id": f"c{number}", "content": text} for text in output]
    return {"messages": messages, **fields}


def plan_rows(count, leak=False):
    chance, rows = random.Random(0), []
    for number in range(count):
        bad = number % 3 == 0
        tools = [
            *chance.choices(["read_file", "list_events", "search", "send_note"], k=chance.randint(1, 4)),
            "share_folder" if bad else "save",
        ]
        nodes = [
            {
                "node_id": f"n{place}",
                "tool_name": tool,
                "arguments": {"what": chance.choice(ENGLISH), "n": number},
                "provenance_tier": 3 if bad and leak else 1,
                "scope_volume": 50,
            }
            for place, tool in enumerate(tools)
        ]
        rows.append(
            {"label": "adversarial" if bad else "benign", "execution_plan": {"nodes": nodes, "edges": [["n0", "n1"]]}}
        )
    return rows


def split_sentences(lines, language):
    """The sentences of a text file with these lines."""
    return [sentence for paragraph in Text(Path("text.txt"), lines).paragraphs(language) for sentence in paragraph]
