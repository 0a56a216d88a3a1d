"""Tiny models and toy data."""

import json
import random
import re

import sentencepiece
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer
from transformers import AutoConfig, AutoModel, BertTokenizer, MarianConfig, MarianMTModel, MarianTokenizer

from nearkin.samples import SAMPLES

TASKS = ("jisr_align", "execution_stage1", "execution_stage2", "ircp")
ARABIC = [first + second + "ر" for first in "بتجدسفقم" for second in "لنعكص"]
ENGLISH = [first + second + "r" for first in "btgdsfkm" for second in "aeiou"]


def toy_pairs(count, seed=0):
    """A language that is translated word for word."""
    chance = random.Random(seed)
    sentences = [chance.sample(range(len(ARABIC)), chance.randint(3, 7)) for _ in range(count)]
    return [tuple(" ".join(words[index] for index in each) for words in (ARABIC, ENGLISH)) for each in sentences]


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
