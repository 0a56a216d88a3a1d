"""`nearkin convert`, and its formats as training data."""

import json
from pathlib import Path

import openpyxl
import pytest
from stand_ins import write_rows
from translate.storage import tmx, xliff

from nearkin import InputError
from nearkin.alignment.pair_corpus import PairCorpus
from nearkin.datamodules import ParallelDataModule
from nearkin.formats.documents.sentence_pairs import PairReader

PAIRS = [("نعم.", "=1+1"), ('"قال," <b>&', "'Quoted,' he said\tto me"), ("-لا", "@home")]
MEMORY = """<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="en-US"/><body>
<tu><tuv xml:lang="ar-JO"><seg>أهلا</seg></tuv>
<tuv xml:lang="EN-us"><seg>A <bpt i="1">&lt;b&gt;</bpt>warm<ept i="1">&lt;/b&gt;</ept> <hi>hello</hi></seg></tuv></tu>
<tu srclang="de"><tuv xml:lang="de"><seg>Ja</seg></tuv><tuv xml:lang="fr-CA"><seg>Oui</seg></tuv></tu>
</body></tmx>"""


@pytest.fixture
def aligned(tmp_path):
    links = [{"ar": [row], "en": [row], "score": 0.25} for row in range(3)] + [{"ar": [], "en": [3]}]
    row = {"id": "a", "ar": [ar for ar, _ in PAIRS], "en": [*(en for _, en in PAIRS), "Alone."], "links": links}
    return write_rows(tmp_path / "aligned.jsonl", [row])


def pairs_in(outcome):
    return [
        (row[codes[0]][link[codes[0]][0]], row[codes[1]][link[codes[1]][0]], link.get("score"), codes)
        for row in outcome.rows
        for link in row["links"]
        if all(link[code] for code in (list(link)[:2]))
        for codes in [list(link)[:2]]
    ]


@pytest.mark.parametrize("suffix", ["jsonl", "json", "tsv", "csv", "xlsx", "tmx", "xliff", "xlf", "tmx.gz", "txt"])
def test_a_round_trip_keeps_the_pairs_and_each_format_trains(nearkin, aligned, suffix):
    assert nearkin("convert", aligned, "-o", f"out.{suffix}").status == 0
    files = sorted(Path().glob("out.*"))
    score = None if suffix == "txt" else 0.25
    assert pairs_in(nearkin("convert", *files, "--format", "jsonl")) == [(*pair, score, ["ar", "en"]) for pair in PAIRS]
    corpus = PairCorpus([str(file) for file in files], PairReader(("ar", "en"), ("ar", "en"), "utf-8"))
    assert [pair for pair in corpus.texts(range(len(corpus.keys))) if all(pair)] == PAIRS


def test_other_libraries_read_what_is_written(nearkin, aligned):
    for name in ("a.tmx", "a.xliff", "a.xlsx"):
        nearkin("convert", aligned, "-o", name)
    for memory in (tmx.tmxfile.parsefile("a.tmx"), xliff.xlifffile.parsefile("a.xliff")):
        assert [(unit.source, unit.target) for unit in memory.units] == PAIRS
    cell = openpyxl.load_workbook("a.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_each_unit_keeps_its_own_languages(nearkin):
    Path("in.tmx").write_text(MEMORY, encoding="utf-16")
    assert nearkin("convert", "in.tmx", "-o", "out.tmx").status == 0
    expected = [("A warm hello", "أهلا", None, ["EN-us", "ar-JO"]), ("Ja", "Oui", None, ["de", "fr-CA"])]
    assert pairs_in(nearkin("convert", "out.tmx", "--format", "jsonl")) == expected
    assert "different languages" in nearkin("convert", "in.tmx").err
    chosen = nearkin("convert", "in.tmx", "--src-lang", "ar", "--tgt-lang", "en")
    assert chosen.out == "ar\ten\nأهلا\tA warm hello\n" and "left out: 1" in chosen.err


def test_xliff_2(nearkin):
    segment = '<segment><source>A <pc id="1">b</pc></source><target>Un b</target></segment>'
    root = '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en" trgLang="fr">'
    Path("a.xlf").write_text(f'{root}<file id="f"><unit id="1">{segment}{segment}</unit></file></xliff>')
    assert nearkin("convert", "a.xlf").out.splitlines()[1:] == ["A b\tUn b"] * 2


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.tmx": '<!DOCTYPE tmx [<!ENTITY x SYSTEM "secret.txt">]><tmx>&x;</tmx>'}, "entities"),
        ({"a.tmx": "<tmx><body>"}, "not well-formed"),
        ({"a.xlsx": "no zip"}, "is no whole"),
        ({"a.ar.txt": "أ\nب\n", "a.en.txt": "a\n"}, "fewer lines"),
        ({"a.csv": "source,target\na,b\n"}, "--src-lang"),
        ({"a.jsonl": json.dumps({"en": "a", "fr": 1})}, "text is needed"),
    ],
)
def test_refusals(nearkin, files, cause):
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")
    outcome = nearkin("convert", *files, "-o", "out.tsv")
    assert outcome.status == 2 and cause in outcome.err and not Path("out.tsv").exists(), outcome.err


def test_training_from_a_memory_says_what_it_leaves_out(tmp_path, caplog):
    (tmp_path / "in.tmx").write_text(MEMORY, encoding="utf-16")
    with caplog.at_level("INFO"), pytest.raises(InputError):  # one pair is too few to train on
        ParallelDataModule(tmp_path / "in.tmx").load()
    assert "<b>" in caplog.text
