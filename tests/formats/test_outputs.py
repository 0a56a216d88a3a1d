"""`-o` writes the format that its suffix names, and loses nothing."""

import csv
import gzip
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from stand_ins import trace, write_rows

from nearkin.formats.documents.sentence_pairs import PairReader
from nearkin.samples import SAMPLES
from nearkin.storage.atomic import atomic_file, atomic_folder

SENTENCES = ['=bar, "ber"', "bir \x1b[2J bor"]
NEARKIN = [sys.executable, "-m", "nearkin"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and devices")


@pytest.fixture
def align(nearkin, bert):
    for name in ("a.txt", "b.txt"):
        Path(name).write_text("\n".join(SENTENCES))
    common = ["a.txt", "b.txt", "--src-lang", "de", "--tgt-lang", "en", "--model", bert, "--del-cost", 50]
    return lambda *flags: nearkin("align", *common, *flags)


@pytest.fixture
def runs(tmp_path):
    return write_rows(tmp_path / "runs.jsonl", [trace("hello", ("read", {}), id=name) for name in ("=one", "two")])


@pytest.mark.parametrize("name", ["x.tsv.gz", "x.csv", "x.CSV.gz", "x.json", "x.ndjson", "x.txt"])
def test_aligned_pairs_read_back_from_the_format_of_their_suffix(align, name):
    assert align("-o", name).status == 0
    pairs = PairReader(("de", "en"), ("de", "en"), "utf-8").read(Path(name))
    assert [" ".join(side) for side in zip(*pairs, strict=True)] == [" ".join(SENTENCES)] * 2


def test_each_suffix_gets_its_own_syntax(align):
    for name in ("x.csv", "x.tsv.gz", "x.json", "x", "x.aligned"):
        align("-o", name)
    align("-o", "chosen.csv", "--format", "tsv")
    tsv = align().out
    assert Path("x.csv").read_text().startswith('de,en,score,similarity,problems\n"\'=bar, ""ber""')
    assert gzip.decompress(Path("x.tsv.gz").read_bytes()).decode() == tsv
    assert json.loads(Path("x.json").read_text())[0]["de"] == SENTENCES
    assert {Path(name).read_text() for name in ("x", "x.aligned", "chosen.csv")} == {tsv}


@pytest.mark.parametrize("name", ["x.ods", "x.docx", "x.tsv.bz2", "x.zip"])
def test_a_format_that_is_not_written_is_refused(align, nearkin, runs, database, name):
    for outcome in (
        align("-o", name),
        nearkin("score", runs, "-o", name),
        nearkin("embed", "--database", database, "-o", name),
    ):
        assert outcome.status == 2 and "cannot write" in outcome.err and not Path(name).exists()


def test_verdicts_in_each_format(nearkin, runs):
    lines = nearkin("score", runs).rows
    for name in ("v.json", "v.csv", "v.jsonl.gz"):
        assert nearkin("score", runs, "-o", name).status == 0
    assert json.loads(Path("v.json").read_text()) == lines
    assert list(map(json.loads, gzip.decompress(Path("v.jsonl.gz").read_bytes()).splitlines())) == lines
    table = list(csv.DictReader(Path("v.csv").read_text().splitlines()))
    assert [(row["id"], float(row["energy"])) for row in table] == [
        ("'=one", lines[0]["energy"]),
        ("two", lines[1]["energy"]),
    ]


def test_a_terminal_gets_escape_sequences_spelt_out(align, monkeypatch):
    assert "\x1b[2J" in align().out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = align().out
    assert "\x1b" not in shown and "\\x1b[2J" in shown


@posix_only
def test_a_replaced_file_keeps_its_permissions_and_is_private_meanwhile(tmp_path):
    path = tmp_path / "out"
    path.touch()
    path.chmod(0o640)
    with atomic_file(path) as partial:
        partial.write_text("secret")
        assert stat.S_IMODE(partial.stat().st_mode) == 0o600
    assert stat.S_IMODE(path.stat().st_mode) == 0o640 and path.read_text() == "secret"


def test_no_folder_is_renamed_onto_another_which_windows_refuses(tmp_path, monkeypatch):
    replace = os.replace

    def as_on_windows(source, target):
        if Path(target).is_dir():
            raise PermissionError("Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    (tmp_path / "empty").mkdir()
    with atomic_folder(tmp_path / "empty") as partial:
        (partial / "file").write_text("whole")
    assert (tmp_path / "empty/file").read_text() == "whole"


@posix_only
def test_standard_output_by_name_appends_to_a_log(runs, tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as stream:
        subprocess.run([*NEARKIN, "score", runs, "-o", "/dev/stdout"], stdout=stream, check=True)
    first, *lines = log.read_text().splitlines()
    assert first == "earlier" and [json.loads(line)["id"] for line in lines] == ["=one", "two"]


@posix_only
def test_a_reader_that_has_seen_enough_is_no_failure():
    process = subprocess.Popen([*NEARKIN, "score", SAMPLES / "traces.jsonl"], stdout=subprocess.PIPE)
    process.stdout.close()
    assert process.wait(120) == 0
