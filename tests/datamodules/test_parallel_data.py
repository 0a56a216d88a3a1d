import csv
import gzip
import io

import datasets
import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import ENGLISH, make_bert, toy_pairs, write_rows

from nearkin import InputError
from nearkin.alignment.hard_negatives import mine_confusable
from nearkin.alignment.pair_corpus import PairCorpus
from nearkin.datamodules.parallel import ParallelDataModule
from nearkin.encoders.text import TextEncoder
from nearkin.formats.documents.sentence_pairs import PairReader

READER = PairReader(("ar", "en"), ("ar", "en"), "utf-8-sig")
PAIRS = [("نعم، شكرا", 'Yes, "thanks"; bye'), ("لا", "=No")]


def chat(system, user, assistant):
    return {
        "messages": [
            {"role": role, "content": text}
            for role, text in (("system", system), ("user", user), ("assistant", assistant))
        ]
    }


@given(
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    above=st.sampled_from(["", "\ufeff", "My pairs\n\n", "sep=;\n"]),
    header=st.sampled_from([["ar", "en"], ["AR", "En"], [" ar", "en "]]),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    zipped=st.booleans(),
)
def test_a_table_as_people_save_it(tmp_path_factory, separator, ending, above, header, quoting, zipped):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(
        [header, PAIRS[0], [], ["", ""], PAIRS[1]]
    )
    path, content = (
        tmp_path_factory.getbasetemp() / f"أزواج (1).CSV{'.gz' * zipped}",
        (above + text.getvalue()).encode(),
    )
    path.write_bytes(gzip.compress(content) if zipped else content)
    assert list(READER.read(path)) == PAIRS


def test_parquet_and_a_hub_data_set(tmp_path, monkeypatch):
    pyarrow.parquet.write_table(
        pyarrow.table(dict(zip(("ar", "en"), zip(*PAIRS, strict=True), strict=True))), tmp_path / "train.parquet"
    )
    assert list(READER.read(tmp_path / "train.parquet")) == PAIRS
    load = datasets.load_dataset
    monkeypatch.setattr(datasets, "load_dataset", lambda name, split: load(str(tmp_path), split=split))
    assert PairCorpus("someone/pairs", READER).texts([0, 1]) == PAIRS


def test_the_system_message_gives_the_direction(tmp_path):
    rows = [
        chat("Translate to Arabic", "yes", "نعم"),
        chat("Translate from Arabic to English.", "لا", "no"),
        chat("Summarise", "long", "short"),
        chat("Translate to English", "", "empty"),
    ]
    assert list(READER.read(write_rows(tmp_path / "chat.jsonl", rows))) == [
        ("نعم", "yes"),
        ("لا", "no"),
        ("", ""),
        ("", ""),
    ]


def test_a_stray_separator_is_no_silent_misread(tmp_path):
    (tmp_path / "pairs.csv").write_text("ar,en\nنعم,Yes, please\n")
    with pytest.raises(InputError, match="row 2: 3 cells"):
        list(READER.read(tmp_path / "pairs.csv"))


def test_rows_of_dev_and_test_leave_the_training_set(tmp_path):
    pairs = toy_pairs(50)
    train = write_rows(tmp_path / "train.jsonl", [{"ar": a, "en": e} for a, e in [*pairs, ("", "half")]])
    dev = write_rows(tmp_path / "dev.jsonl", [{"ar": f"غير {a}", "en": e.upper() + "!"} for a, e in pairs[:5]])
    gold = write_rows(
        tmp_path / "gold.jsonl", [{"ar": [pairs[9][0]], "en": ["other"], "links": [{"ar": [0], "en": [0]}]}]
    )
    data = ParallelDataModule(train, dev_pairs=dev, test=gold, batch_size=4)
    data.load()
    assert set(data.training_sample()) == set(pairs[5:]) - {pairs[9]}
    assert data.counts["training rows removed because they occur in dev or test"] == 6
    assert data.counts["rows skipped (an empty side, a null link or no direction)"] == 1


def test_batches_depend_on_seed_and_step_alone_and_mark_repeats(tmp_path, bert, pairs_file):
    pairs = toy_pairs(12, seed=3)
    train = write_rows(
        tmp_path / "train.jsonl", [{"ar": a, "en": pairs[index // 2][1]} for index, (a, _) in enumerate(pairs)]
    )

    def keys(seed, steps):
        data = ParallelDataModule(train, dev_pairs=pairs_file, batch_size=4, seed=seed, join=0.0)
        data.load()
        data.connect(TextEncoder(str(bert)))
        return np.concatenate([data.batch_at(step).keys for step in steps])

    epoch = keys(0, range(3))
    assert [len(set(side)) for side in epoch.T] == [12, 6]
    assert (keys(0, [7, 2])[4:] == epoch[8:]).all()
    assert (keys(1, range(3)) != epoch).any() and (keys(0, range(3, 6)) != epoch).any()


def test_mining_finds_near_misses_and_skips_true_translations(bert):
    # Both sides are English, so that an untrained encoder matches the words.
    encoder, pairs = TextEncoder.load(bert), [(text, text) for _, text in toy_pairs(200, seed=7)]
    pairs[1] = tuple(" ".join(reversed(side.split())) for side in pairs[0])
    tokens = [encoder.tokenizer(side) for side in zip(*pairs, strict=True)]
    mined = mine_confusable(encoder, tokens, np.arange(400).reshape(200, 2))

    def shared(others):
        return np.mean(
            [
                len(set(pair[1].split()) & set(pairs[other][1].split()))
                for pair, other in zip(pairs, others, strict=True)
            ]
        )

    assert mined[0] != 1 and (mined != np.arange(200)).all()
    assert shared(mined) > 2 * shared(np.roll(np.arange(200), 5))


def test_an_unknown_token_whose_id_is_zero_is_counted(tmp_path, pairs_file):
    encoder = TextEncoder(str(make_bert(tmp_path, words=ENGLISH)))
    data = ParallelDataModule(pairs_file, batch_size=4)
    data.load()
    assert encoder.tokenizer.unknown_id == 0
    with pytest.raises(InputError, match="does not know 100% of the ar tokens"):
        data.connect(encoder)


@pytest.mark.parametrize(("precision", "is_half"), [("32-true", False), ("bf16-mixed", True)])
def test_mining_has_the_trainers_precision(nearkin, quick, monkeypatch, precision, is_half):
    seen = []

    def mining(*arguments):
        seen.append(torch.is_autocast_enabled("cpu"))
        return mine_confusable(*arguments)

    monkeypatch.setattr("nearkin.encoders.hardware.has_native_bf16", lambda device: True)
    monkeypatch.setattr("nearkin.datamodules.parallel.mine_confusable", mining)
    settings = ["data.hard_negatives=true", f"trainer.precision={precision}", "trainer.max_steps=10"]
    assert nearkin("train", *quick["jisr_align"], *settings).status in (0, 1) and seen == [is_half]


def test_the_other_ranks_read_what_the_first_has_mined(tmp_path, bert, pairs_file, monkeypatch):
    def first_batch():
        data = ParallelDataModule(pairs_file, batch_size=16, hard_negatives=True)
        data.load()
        data.shared_folder = tmp_path
        data.connect(TextEncoder(str(bert)))
        return data.batch_at(0).keys.tolist()

    mined = first_batch()
    (tmp_path / "hard_negatives.npz").write_bytes(b"PK")
    assert first_batch() == mined
    monkeypatch.delattr("nearkin.datamodules.parallel.mine_confusable")
    assert first_batch() == mined
