"""No task trains on its dev or test rows, and no stored run is scored on rows that it trained on."""

import json
import random
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import toy_pairs, write_rows

from nearkin import InputError, RunFolder, StepDataModule, datamodules
from nearkin.datamodules.table_splits import choose_dev, row_keys
from nearkin.samples import SAMPLES

PAIRS = toy_pairs(300)
TRACES = [json.loads(line) for line in (SAMPLES / "traces.jsonl").read_text().splitlines()]
SCORED = [{"text1": ar, "text2": en, "similarity": number / 300} for number, (ar, en) in enumerate(PAIRS)]
LINES = [{"ar": [line], "en": [line]} for line in range(10)]
DOCUMENTS = [
    {"ar": [ar for ar, _ in some], "en": [en for _, en in some], "links": LINES}
    for some in (PAIRS[first : first + 10] for first in range(0, 300, 10))
]
KINDS = {
    "pairs": (datamodules.ParallelDataModule, [{"ar": ar, "en": en} for ar, en in PAIRS]),
    "traces": (datamodules.PlanDataModule, TRACES),
    "messages": (datamodules.ConversationDataModule, SCORED),
    "gold": (datamodules.GoldLinkDataModule, DOCUMENTS),
    "table": (lambda **files: datamodules.TableDataModule(list(SCORED[0]), **files), SCORED),
}


@pytest.fixture
def loaded(tmp_path):
    def load(make, **splits):
        data = make(**{split: write_rows(tmp_path / f"{split}.jsonl", rows) for split, rows in splits.items()})
        data.setup("fit")
        return data

    return load


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("split", ["dev", "test"])
def test_scored_rows_are_left_out_of_training_and_counted(loaded, kind, split):
    make, rows = KINDS[kind]
    fifth = len(rows) // 5
    scored = {"dev": rows[-fifth:]} | {split: [row | {"id": "another"} for row in rows[:fifth]]}
    data, clean = (loaded(make, train=rows[first:-fifth], **scored) for first in (0, fifth))
    assert data.counts["training rows removed because they occur in dev or test"] >= fifth
    assert set(data.training_keys().ravel()) == set(clean.training_keys().ravel())


@pytest.mark.parametrize("kind", KINDS)
def test_one_file_for_all_splits_is_refused(loaded, kind):
    make, rows = KINDS[kind]
    with pytest.raises(InputError, match="none is left to train on"):
        loaded(make, train=rows, dev=rows, test=rows)


def test_a_datamodule_of_ones_own_is_checked_by_its_fingerprints():
    class Own(StepDataModule):
        def load(self):
            self.train_size, self.fingerprints = 10, {"train": "same", "test": "same"}

    with pytest.raises(InputError, match=r"data\.test holds the same data"):
        Own().setup("fit")


@pytest.mark.parametrize("split", ["auto", "groups", "stratified"])
def test_a_question_stays_on_one_side_with_all_its_passages(loaded, split):
    rows = [
        {"genre": "ab"[i % 2], "q": f"question {i}", "p": f"passage {i} of {j}", "score": j}
        for i in range(100)
        for j in range(5)
    ]
    splits = loaded(lambda train: datamodules.TableDataModule(list(rows[0]), train, split=split), train=rows).splits
    assert not set(splits["train"]["q"]) & set(splits["dev"]["q"])
    assert len(splits["train"]["q"]) == 450 and set(splits["dev"]["score"]) == set(range(5))


@pytest.mark.parametrize(
    "pairs", [[(i, i + 1) for i in range(400)], [(i, j) for i in range(40) for j in range(i)]], ids=["chain", "all"]
)
def test_a_table_whose_texts_link_all_rows_still_splits(loaded, pairs):
    rows = [{"a": f"text {i}", "b": f"text {j}", "score": random.Random(i * j).random()} for i, j in pairs]
    splits = loaded(lambda train: datamodules.TableDataModule(list(rows[0]), train), train=rows).splits
    train, dev = ({*splits[split]["a"], *splits[split]["b"]} for split in ("train", "dev"))
    assert (
        not train & dev and len(splits["train"]["a"]) > 0.4 * len(rows) and len(splits["dev"]["a"]) >= 0.1 * len(rows)
    )


def test_answers_that_dev_chooses_among_are_labels(loaded):
    rows = [{"q": f"question {i}", "answer": f"answer {i % 30} " + "long " * 20} for i in range(300)]
    data = loaded(lambda **files: datamodules.TableDataModule(["q", "answer"], **files), train=rows[30:], dev=rows[:30])
    assert data.train_size == 270


@given(st.lists(st.tuples(*[st.integers(0, 200).map("t{}".format)] * 2), min_size=2))
def test_any_table_has_rows_to_hold_out(rows):
    held = choose_dev(rows, row_keys(rows, [0, 1]), False, seed=0)
    assert len(held) == len(rows) and any(held)


def test_a_run_is_not_scored_on_a_split_that_has_moved(nearkin, quick, pairs_file):
    own = shutil.copy(pairs_file, "pairs.jsonl")
    nearkin("train", *quick["jisr_align"], f"data.train={own}", "trainer.max_steps=1", "output_dir=run")
    moved = nearkin("evaluate", "run", "run", "data.split_seed=1", "--json")
    assert moved.rows[0]["dev"] == {} and "trained on" in moved.err
    with Path(own).open("a") as stream:
        stream.write('{"ar": "بلر", "en": "bar"}\n')
    for command in (["evaluate", "run", "run"], ["export", RunFolder("run").last_checkpoint, "-o", "out"]):
        outcome = nearkin(*command)
        assert outcome.status == 2 and "data has changed" in outcome.err


def test_compare_gives_no_interval_from_rows_that_a_run_trained_on(nearkin, quick, trained):
    nearkin("train", *quick["jisr_align"], "data.split_seed=1", "trainer.max_steps=1", "output_dir=other")
    (found,) = nearkin("compare", trained("jisr_align"), "other", "--json").rows
    assert found["dev"]["interval"] is None and "second run trained" in found["dev"]["leak"]


def test_ircp_is_scored_on_what_no_model_of_its_line_has_seen(nearkin, quick, database, bert):
    assert nearkin("prepare", "--database", database, "--output-dir", "files").status == 0
    short = [*quick["ircp"], "trainer.max_steps=1"]
    files = ["data.database=null", "data.train=files/train_pairs.jsonl", "data.dev=files/val_pairs.jsonl"]
    nearkin("train", *short, *files, "output_dir=first")
    assert nearkin("export", "first/checkpoints/last.ckpt", "-o", "one").status == 0
    assert "Scoring 3 of 30 conversations" in nearkin("evaluate", "ircp", database, "--model", "one").err
    assert "Use --all" in nearkin("evaluate", "ircp", "files/train_pairs.jsonl", "--model", "one").err
    nearkin("train", *short, "encoder.name=one", "data.split_seed=1", "output_dir=second")
    assert nearkin("export", "second/checkpoints/last.ckpt", "-o", "two").status == 0
    said = nearkin("evaluate", "ircp", database, "--model", "two").err
    assert "Use --all" in said or "Scoring 1 of 30" in said
    for file in (*Path("one").rglob("*.*"), *Path("two").rglob("*.*")):
        assert not any(str(folder).encode() in file.read_bytes() for folder in (bert, Path.cwd())), file
