"""`convert` and `filter` hand back what they were given. The inputs are model-written."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nearkin.alignment.pair_features import Background
from nearkin.alignment.pair_judge import judge_links
from nearkin.corpus.filtering import embed_as_links

pytestmark = pytest.mark.usefixtures("jisr_loaded_once")
FAULTS = Path(__file__).parents[1] / "faults/corpus"
AR_EN = ["--src-lang", "ar", "--tgt-lang", "en"]
DOOR = {"ar": "الباب مفتوح.", "en": "The door is open."}
GOOD = "numbers-same.tsv duplicates.tsv number-sign.tsv dialogue.tsv same-name.csv two-rows.tsv twelve-rows.tsv"
MARKER = "the heron stood still"


@pytest.fixture
def convert(nearkin):
    """The rows of the table, and the messages."""

    def run(name, *flags):
        outcome = nearkin("convert", FAULTS / name, "--format", "csv", *flags)
        assert outcome.status == 0, outcome.err
        return list(csv.DictReader(outcome.out.splitlines(keepends=True))), outcome.err

    return run


@pytest.fixture
def filtered(nearkin):
    """The kept text, and the rejected."""

    def run(name, *flags):
        outcome = nearkin("filter", FAULTS / name, "--model", "jisr", *flags)
        assert outcome.status == 0, outcome.err
        saved = Path(name.replace(".", ".rejected."))
        assert not saved.exists() or saved.name in outcome.err
        return outcome.out, saved.read_text("utf-8") if saved.exists() else ""

    return run


@pytest.mark.parametrize("name", ["regions.jsonl", "regions.tsv"])
def test_languages_are_chosen_whatever_their_region(convert, name):
    (row,) = convert(name, *AR_EN)[0]
    assert (row["ar"], row["en"]) == (DOOR["ar"], DOOR["en"])


def test_other_languages_are_not_relabelled(nearkin):
    outcome = nearkin("convert", FAULTS / "regions.jsonl", "--src-lang", "de", "--tgt-lang", "en")
    assert outcome.status == 2 and "its languages are en-US, ar-SA" in outcome.err


def test_no_row_is_taken_for_a_header(nearkin):
    outcome = nearkin("convert", FAULTS / "no-header.csv")
    assert outcome.status == 2 and "Give it a header" in outcome.err


def test_fields_are_carried_over_and_no_score_is_invented(nearkin, convert):
    assert nearkin("convert", FAULTS / "fields.jsonl", "--format", "jsonl").rows == [
        json.loads((FAULTS / "fields.jsonl").read_text("utf-8"))
    ]
    assert convert("fields.jsonl")[0] == [DOOR | {"score": "0.900", "confirmed": "true", "note": "sign at the gate"}]
    assert convert("columns.tsv")[0] == [DOOR | {"key": "r1", "domain": "signs"}]


def test_inline_codes(convert):
    rows, told = convert("codes.tmx")
    assert [row["en"] for row in rows] == [
        "Close the lid Press start",
        "Press Save now.",
        "You have {count} new messages.",
        "See the map.",
        "The shop opens at nine.",
        "First line\nSecond line",
    ]
    assert "Old harbour" in told


def test_a_second_translation_is_a_pair_and_case_is_no_language(convert):
    assert [row["fr"] for row in convert("variants.tmx")[0]] == [
        "Fermez la fenêtre.",
        "Ferme la fenêtre.",
        "Bonne nuit.",
        "Merci.",
    ]


@pytest.mark.parametrize(
    ("name", "sources", "left_out"),
    [
        ("segments-1.2.xlf", ["Open the box.", "Take out the lamp.", "Plug it in.", "Keep dry Keep cool"], 1),
        ("segments-2.0.xlf", ["Open the box.", "Take out the lamp.", "Keep dry Keep cool"], 1),
        ("untranslated.xlf", ["Open the box."], 3),
    ],
)
def test_each_translated_segment_is_a_pair(convert, name, sources, left_out):
    rows, told = convert(name)
    assert [row["en"] for row in rows] == sources and rows[0]["fr"] == "Ouvrez la boîte."
    assert f"two languages, left out: {left_out}" in told


def test_a_kept_unit_is_as_it_came(filtered):
    kept = filtered("three.tmx", *AR_EN)[0]
    assert ElementTree.canonicalize(kept) == ElementTree.canonicalize(from_file=FAULTS / "three.tmx")


def test_a_unit_that_cannot_be_judged_is_saved(filtered):
    kept, rejected = filtered("untranslated.xlf")
    assert (kept.count("<trans-unit"), rejected.count('"x-reason">untranslated<')) == (1, 3)


@pytest.mark.parametrize("name", GOOD.split())
def test_good_rows_come_back_as_they_came(filtered, name):
    kept, rejected = filtered(name)
    assert kept.splitlines() == (FAULTS / name).read_text("utf-8").splitlines() and not rejected


@pytest.mark.parametrize(("name", "reason"), [("numbers-missed.tsv", "numbers differ"), ("junk.tsv", "no sentence")])
def test_bad_rows_are_saved_with_their_reason(filtered, name, reason):
    header, *rows = (FAULTS / name).read_text("utf-8").splitlines()
    kept, rejected = filtered(name)
    assert kept.splitlines() == [header]
    assert rejected.splitlines() == [f"{header}\treason", *(f"{row}\t{reason}" for row in rows)]


def test_a_confirmed_link_is_kept(filtered):
    assert json.loads(filtered("confirmed.jsonl")[0]) == json.loads((FAULTS / "confirmed.jsonl").read_text("utf-8"))


def test_a_pairs_figures_do_not_depend_on_the_other_rows(jisr):
    pairs = [line.split("\t") for line in (FAULTS / "twelve-rows.tsv").read_text("utf-8").splitlines()[1:]]
    background = Background.of_sample(jisr, ("ar", "en"))
    among, alone = (
        judge_links(*embed_as_links(jisr, some, ("ar", "en"), background), background) for some in (pairs, pairs[-1:])
    )
    assert among[-1].tolist() == pytest.approx(alone[0].tolist(), abs=0.01)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data(), st.sampled_from(["three.tmx", "codes.tmx", "segments-1.2.xlf", "segments-2.0.xlf"]))
def test_a_marker_in_any_text_of_a_memory_is_converted_or_quoted(nearkin, data, name):
    memory = ElementTree.parse(FAULTS / name)
    holders = ("seg", "note", "ph", "bpt", "sub", "source", "target", "mrk")
    units = [each for each in memory.iter() if each.tag.endswith(("tu", "unit"))]
    places = [each for unit in units for each in unit.iter() if each.tag.rpartition("}")[2] in holders]
    data.draw(st.sampled_from(places)).text = MARKER
    memory.write(name, encoding="utf-8")
    outcome = nearkin("convert", name, *(AR_EN if name == "three.tmx" else []))
    assert MARKER in outcome.out + outcome.err


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["document", "link", "sentence"]), st.sampled_from(["tsv", "tmx", "xliff", "jsonl"]))
def test_a_marker_in_any_field_is_converted_or_quoted(nearkin, place, chosen):
    row = json.loads((FAULTS / "fields.jsonl").read_text("utf-8"))
    {"document": row, "link": row["links"][0], "sentence": {}}[place]["remark"] = MARKER
    row["en"] += [MARKER] * (place == "sentence")
    Path("a.jsonl").write_text(json.dumps(row))
    outcome = nearkin("convert", "a.jsonl", "--format", chosen)
    assert MARKER in outcome.out + outcome.err


def test_parquet_has_typed_columns_and_reads_back(nearkin):
    links = [
        {"ar": [0], "en": [0], "score": 0.5, "page": 3, "weight": 1, "note": 4, "confirmed": True},
        {"ar": [1], "en": [], "score": 1, "weight": 0.5, "note": "late", "problems": ["a", "b"]},
    ]
    Path("in.jsonl").write_text(json.dumps({"id": "x", "ar": ["=نعم", "لا"], "en": ["Yes\nyes"], "links": links}))
    assert nearkin("convert", "in.jsonl", "-o", "out.parquet").status == 0
    assert pyarrow.parquet.read_table("out.parquet").to_pydict() == {
        "ar": ["=نعم", "لا"],
        "en": ["Yes\nyes", ""],
        "score": [0.5, 1.0],
        "similarity": [None, None],
        "problems": ["", "a; b"],
        "confirmed": [True, None],
        "page": [3, None],
        "weight": [1.0, 0.5],
        "note": ["4", "late"],
        "document": ["x", "x"],
    }
    assert nearkin("convert", "out.parquet", "-o", "again.parquet").status == 0
    assert pyarrow.parquet.read_table("again.parquet") == pyarrow.parquet.read_table("out.parquet")
    Path("other.csv").write_text("ar,en\nلا,No\n", "utf-8")
    assert "confirmed links that would be lost" in nearkin("convert", "other.csv", "-o", "out.parquet").err
