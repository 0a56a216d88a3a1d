"""Rows in memory give what the same rows in a file do."""

import gc
import json
from functools import partial

import pandas
import pytest
import stand_ins
from datasets import Dataset, DatasetDict

import nearkin as package
from nearkin import InputError
from nearkin.datamodules import (
    ConversationDataModule,
    GoldLinkDataModule,
    ParallelDataModule,
    PlanDataModule,
    TableDataModule,
)
from nearkin.samples import SAMPLES

PAIRS = [{"ar": source, "en": target} for source, target in stand_ins.toy_pairs(200)]
SCORED = [{"text1": f"a{row}", "text2": f"b{row}", "similarity": row / 200} for row in range(200)]
TRACES = [json.loads(line) for line in (SAMPLES / "traces.jsonl").read_text("utf-8").splitlines()]
KINDS = {
    "pairs": (ParallelDataModule, PAIRS),
    "links": (GoldLinkDataModule, PAIRS),
    "table": (partial(TableDataModule, ["ar", "en"]), PAIRS),
    "conversations": (ConversationDataModule, SCORED),
    "plans": (PlanDataModule, TRACES),
}


def loaded(kind, train):
    data = kind(train=train, batch_size=4)
    data.load()
    return data.train_size, data.fingerprints, data.counts


@pytest.mark.parametrize("name", KINDS)
def test_every_datamodule(name, tmp_path):
    kind, rows = KINDS[name]
    of_file = loaded(kind, stand_ins.write_rows(tmp_path / "rows.jsonl", rows))
    assert of_file[0] and loaded(kind, rows) == of_file


def test_every_kind_of_collection():
    tuples = [tuple(row.values()) for row in PAIRS]
    expected = loaded(ParallelDataModule, PAIRS)
    for rows in (tuples, iter(PAIRS), Dataset.from_list(PAIRS), pandas.DataFrame(PAIRS)):
        assert loaded(ParallelDataModule, rows) == expected
    with pytest.raises(InputError, match="one split of a DatasetDict"):
        ParallelDataModule(DatasetDict(train=Dataset.from_list(PAIRS)))


def test_their_file_is_private_and_goes_with_the_datamodule():
    data = TableDataModule(["ar", "en"], PAIRS)
    folder = data.paths["train"].parent
    assert folder.stat().st_mode & 0o077 == 0
    del data
    gc.collect()
    assert not folder.exists()


def test_a_run_stores_no_row_and_is_scored_again_from_a_file(nearkin, build, tmp_path):
    result = package.fit(build("jisr_align")[0], ParallelDataModule(PAIRS, batch_size=16), "run", max_steps=2)
    assert PAIRS[0]["en"] not in result.run.config_file.read_text("utf-8")
    assert "was rows in memory" in nearkin("evaluate", "run", "run").err
    file = stand_ins.write_rows(tmp_path / "rows.jsonl", PAIRS)
    (figures,) = nearkin("evaluate", "run", "run", f"data.train={file}", "--json").rows
    assert figures["dev"]["f1"] == pytest.approx(result.best)
