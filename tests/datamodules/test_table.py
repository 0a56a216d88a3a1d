import csv
from collections import Counter

import datasets
import pytest
import stand_ins
from hypothesis import given
from hypothesis import strategies as st

from nearkin import InputError
from nearkin.config.objects import instantiated
from nearkin.datamodules import TableDataModule
from nearkin.formats.tables import as_number
from nearkin.runs.building import Builder
from nearkin.runs.record import Record
from nearkin.splits import stratified_sample

CLASSES = [0] * 100 + [1] * 50 + [2] * 10 + [3]


def loaded(*arguments, **settings):
    data = TableDataModule(*arguments, **settings)
    data.load()
    return data


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.mark.parametrize("name", [int, "class {}".format])
def test_dev_takes_a_tenth_of_each_class(tmp_path, name):
    rows = [{"text": f"text {number}", "label": name(label)} for number, label in enumerate(CLASSES)]
    splits = loaded(["text", "label"], stand_ins.write_rows(tmp_path / "rows.jsonl", rows)).splits
    assert Counter(splits["dev"]["label"]) == {name(0): 10, name(1): 5, name(2): 1}
    assert len(set(splits["train"]["label"])) == 4


def test_an_old_run_keeps_its_split_by_groups(tmp_path):
    rows = [{"text": f"text {number}", "label": "abcd"[label]} for number, label in enumerate(CLASSES)]
    file = stand_ins.write_rows(tmp_path / "rows.jsonl", rows)
    settings = {
        "_target_": "nearkin.datamodules.table.TableDataModule",
        "columns": ["text", "label"],
        "train": str(file),
    }
    data = Builder(Record({"data": settings, "seed": 0}, {}, {"defaults": 1}), instantiated).loaded_data()
    assert not set(data.splits["dev"]["label"]) & set(data.splits["train"]["label"])


def test_csv_gives_the_numbers_and_the_split_of_json_lines(tmp_path):
    rows = [row | {"score": number / 100} for number, row in enumerate(stand_ins.scored_pairs(300))]
    from_json = loaded(list(rows[0]), stand_ins.write_rows(tmp_path / "rows.jsonl", rows)).splits
    assert loaded(list(rows[0]), write_csv(tmp_path / "rows.csv", rows), numeric=["score"]).splits == from_json
    assert Counter(int(score) for score in from_json["dev"]["score"]) == pytest.approx({0: 10, 1: 10, 2: 10}, abs=2)
    as_text = loaded(list(rows[0]), tmp_path / "rows.csv").splits
    assert as_text["dev"]["score"] == list(map(str, from_json["dev"]["score"]))


@pytest.mark.parametrize("cell", ["3,5", "", "nan", "1e999", "1_000", "high"])
def test_a_cell_that_is_no_number_is_refused(tmp_path, cell):
    file = write_csv(tmp_path / "rows.csv", [{"text": "a", "score": 1}, {"text": "b", "score": cell}])
    with pytest.raises(InputError, match="row 3, field score: a number"):
        loaded(["text", "score"], file, numeric=["score"])


@given(st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**17), 10**17))
def test_a_written_number_is_read_back(number):
    assert as_number(f" {number}") == number and type(as_number(str(number))) is type(number)


@given(st.lists(st.tuples(st.text("abcdefgh", max_size=2), st.integers(0, 3)), min_size=1))
def test_a_stratified_sample_leaves_each_stratum_a_group(rows):
    held = stratified_sample(*zip(*rows, strict=True), 0.1, seed=0)
    first_strata = dict(reversed(rows))
    assert {stratum for group, stratum in first_strata.items() if group not in held} == set(first_strata.values())


def test_a_table_from_the_hub(monkeypatch):
    asked = []

    def load_dataset(*names, split):
        asked.append((*names, split))
        labels = [0, 1] * 10 + [-1]
        table = datasets.Dataset.from_dict({"text": [f"{split} {row}" for row in range(21)], "label": labels})
        return table.cast_column("label", datasets.ClassLabel(names=["no", "yes"]))

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    data = loaded(["text", "label"], "owner/reviews", "owner/reviews:books", "owner/reviews:books@held_out")
    assert asked == [
        ("owner/reviews", "train"),
        ("owner/reviews", "books", "validation"),
        ("owner/reviews", "books", "held_out"),
    ]
    assert (
        data.splits["dev"]["label"] == [0, 1] * 10 and data.counts["dev rows skipped because they have no label"] == 1
    )
    assert len(set(data.fingerprints.values())) == 3
