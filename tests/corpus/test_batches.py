"""Runs into a folder resume, shard and skip what is bad, and `convert` joins the folder."""

import csv
import json
import shutil
import subprocess
import sys
import tracemalloc
from itertools import count
from pathlib import Path

import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import write_rows
from travel_text import ENGLISH, FRENCH, LANGUAGES, write_lines

from nearkin import Aligner
from nearkin.cli import terminal
from nearkin.corpus import document_pairing
from nearkin.corpus.naming import names_of_files, names_of_ids

pytestmark = pytest.mark.usefixtures("jisr_loaded_once")
COMMAND = ["align", "en", "fr", *LANGUAGES, "--model", "jisr"]
NAMES = ["a", "b.2", "c", "more/a"]


@pytest.fixture
def aligned(nearkin, monkeypatch):
    """Runs the command on four documents, and gives the ids of those that it aligned."""
    for number, name in enumerate(NAMES):
        write_lines(Path(f"en/{name}.txt"), ENGLISH[6 * number : 6 * number + 6])
        write_lines(Path(f"fr/{name}.txt"), FRENCH[6 * number : 6 * number + 6 - (number == 0)])
    seen, align_documents = [], Aligner.align_documents

    def noting(self, documents, *more, **named):
        seen.extend(each.id.removesuffix(".txt") for each in documents)
        return align_documents(self, documents, *more, **named)

    def run(*more, folder="out", status=0, command=COMMAND):
        seen.clear()
        run.outcome = nearkin(*command, "--out-dir", folder, *more)
        assert run.outcome.status == status, run.outcome.err
        return list(seen)

    monkeypatch.setattr(Aligner, "align_documents", noting)
    return run


def files_in(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in Path(folder).rglob("*.jsonl")}


def yields(folder="out"):
    with Path(folder, "yield.csv").open(encoding="utf-8", newline="") as stream:
        return {row["file"].removesuffix(".jsonl"): row for row in csv.DictReader(stream)}


def test_shards_add_up_to_the_corpus_of_one_run(aligned, nearkin):
    assert aligned() == NAMES and sorted(files_in("out")) == [f"{name}.jsonl" for name in NAMES]
    shares = [aligned("--shard", f"{number}/3", folder="shared") for number in (3, 1, 2)]
    assert shares == [["c"], ["a", "more/a"], ["b.2"]] and files_in("shared") == files_in("out")
    assert aligned(folder="shared") == aligned("--shard", "9/9", folder="none") == []
    for chosen in ("jsonl", "tsv", "tmx"):
        assert nearkin("convert", "shared", "--format", chosen).out == nearkin(*COMMAND, "--format", chosen).out != ""


def test_only_what_is_missing_or_changed_is_done_again(aligned):
    aligned()
    expected = files_in("out")
    Path("en/a.txt").touch()
    assert aligned() == [] and "Done before: 4" in aligned.outcome.err
    Path("out/c.jsonl").unlink()
    Path("out/a.jsonl").write_bytes(expected["a.jsonl"][:90])
    assert aligned() == ["a", "c"] and files_in("out") == expected
    write_lines(Path("fr/c.txt"), FRENCH[12:17])
    assert aligned() == ["c"] and json.loads(files_in("out")["c.jsonl"])["fr"] == FRENCH[12:17]
    shutil.rmtree("out/.nearkin")
    assert aligned() == NAMES and aligned() == []


@pytest.mark.parametrize(
    "flags", [["--del-cost", "1"], ["--no-reorder"], ["--split"], ["--min-score", "0.5"], ["--link-model", "v1"]]
)
def test_another_setting_is_a_change(aligned, flags):
    assert aligned("--shard", "1/4") == aligned("--shard", "1/4", *flags) == ["a"]


def test_a_model_is_known_by_its_weights(aligned, bert, trained):
    assert aligned("--model", shutil.copytree(bert, "model")) == NAMES and aligned("--model", bert) == []
    shutil.rmtree("model")
    assert aligned("--model", shutil.copytree(trained("jisr_align") / "final", "model")) == NAMES


def test_a_model_is_known_in_whatever_order_its_means_were_loaded(jisr, monkeypatch):
    expected = Aligner(jisr).fingerprint()
    monkeypatch.setattr(jisr, "means", dict(reversed(jisr.means.items())))
    assert Aligner(jisr).fingerprint() == expected
    monkeypatch.setattr(jisr, "means", {code: 2 * mean for code, mean in jisr.means.items()})
    assert Aligner(jisr).fingerprint() != expected


def test_a_process_may_die_at_any_write(aligned, monkeypatch):
    class Killed(BaseException):
        pass

    aligned("--min-score", "0.999", folder="before")
    aligned(folder="whole")
    rename = Path.replace
    for moment in range(4):
        shutil.copytree("before", folder := f"killed-{moment}")
        with monkeypatch.context() as patch, pytest.raises(Killed):
            writes = count()

            def dying(self, target, writes=writes, moment=moment):
                if next(writes) == moment:
                    raise Killed
                return rename(self, target)

            patch.setattr(Path, "replace", dying)
            aligned(folder=folder)
        assert aligned(folder=folder) == NAMES[moment // 2 :] and files_in(folder) == files_in("whole")


def test_a_killed_process_leaves_nothing_that_stays(aligned, bert):
    script = f"""
import os
from nearkin.cli import main
flush, calls = os.fsync, []
os.fsync = lambda file: os.kill(os.getpid(), 9) if len(calls) == 5 else calls.append(flush(file))
main({[*COMMAND, "--out-dir", "out", "--model", str(bert)]!r})"""
    assert subprocess.run([sys.executable, "-c", script]).returncode and list(Path("out").rglob("*.partial"))
    assert aligned("--model", bert) == NAMES[2:] and not list(Path("out").rglob("*.partial"))
    assert aligned("--model", bert, folder="whole") and files_in("out") == files_in("whole")


def test_a_bad_document_is_skipped_and_listed_until_it_is_mended(aligned, nearkin, monkeypatch):
    aligned()
    sound = Path("fr/c.txt").read_bytes()
    Path("fr/c.txt").write_bytes(b"\xff\xfe\0")
    write_lines(Path("en/=lone.txt"), ["Nobody translated this."])
    for name in ("en/broken.docx", "fr/broken.docx"):
        Path(name).write_text("no zip")
    monkeypatch.setattr("nearkin.formats.documents.readers.docx.read_docx", lambda *_: [][0])
    assert aligned(status=2) == [] and all(each in aligned.outcome.err for each in ("c.txt", "broken.docx", "lone"))
    joined = nearkin("convert", "out", "--format", "jsonl")
    assert [row["id"] for row in joined.rows] == ["a.txt", "b.2.txt", "more/a.txt"] and "not aligned" in joined.err
    assert [name for name, row in yields().items() if row["error"]] == ["'=lone", "broken", "c"]
    Path("fr/c.txt").write_bytes(sound)
    for name in ("en/broken.docx", "fr/broken.docx", "en/=lone.txt", "en/a.txt", "fr/a.txt"):
        Path(name).unlink()
    assert aligned() == [] and "join too: 1, such as a.jsonl" in aligned.outcome.err
    assert nearkin("convert", "out").status == 0 and list(yields()) == NAMES


def test_a_file_that_a_person_wrote_is_never_replaced(aligned, nearkin):
    write_lines(Path("out/c.jsonl"), ["my notes"])
    aligned(status=2)
    assert Path("out/c.jsonl").read_text().strip() == "my notes" and nearkin("convert", "out").status == 2
    Path("out/c.jsonl").unlink()
    row = json.loads(Path("out/a.jsonl").read_text("utf-8"))
    row["links"][0]["confirmed"] = True
    corrected = write_rows(Path("out/a.jsonl"), [row]).read_bytes()
    assert aligned() == ["c"]
    aligned("--no-reorder", status=2)
    assert Path("out/a.jsonl").read_bytes() == corrected and "a.jsonl would be overwritten" in aligned.outcome.err
    assert nearkin("convert", "out", "--format", "jsonl").rows[0] == row
    Path("out/yield.csv").write_text("wheat,barley\n")
    assert "nearkin did not write it" in nearkin("convert", "out").err


def test_the_folder_as_parquet_with_its_yield(aligned, nearkin):
    aligned()
    assert nearkin("convert", "out", "-o", "corpus.parquet").status == 0
    rows = pyarrow.parquet.read_table("corpus.parquet").to_pylist()
    assert [row["en"] for row in rows] == ENGLISH[:24] and rows[5]["fr"] == "" and rows[23]["document"] == "more/a.txt"
    first = yields()["a"]
    assert float(first.pop("mean_score")) == pytest.approx(sum(row["score"] for row in rows[:5]) / 5, abs=1e-3)
    assert [*first.values()] == ["a.txt", "a.jsonl", "6", "5", "5", "1", "0.833", "1.0", "0", ""]


def test_files_that_are_paired_by_content_are_paired_once(aligned, monkeypatch):
    Path("fr/a.txt").rename("fr/z.txt")
    Path("fr/c.txt").rename("fr/y.txt")
    assert aligned("--shard", "1/2") == ["a", "c"]
    monkeypatch.delattr(document_pairing, "pair_by_content")
    assert aligned() == ["b.2", "more/a"] and json.loads(files_in("out")["c.jsonl"])["fr"] == FRENCH[12:18]


def test_the_folder_may_be_among_the_inputs(aligned):
    assert aligned(folder="en/aligned") == NAMES and aligned(folder="en/aligned") == []
    assert "Warning" not in aligned.outcome.err


def test_documents_in_json_lines_are_named_by_their_ids(aligned, nearkin):
    rows = [{"id": name, "en": ENGLISH[:3], "fr": FRENCH[:3]} for name in ("../up", "same", "Same", "bad")]
    rows[3]["fr"] = "no list"
    command = ["align", write_rows(Path("rows.jsonl"), rows), "--model", "jisr"]
    assert aligned(command=command, status=2) == ["../up", "same", "Same"] and "row 4" in aligned.outcome.err
    assert sorted(files_in("out")) == ["Same~2.jsonl", "_._up.jsonl", "same.jsonl"]
    rows[3]["fr"], rows[1]["year"] = FRENCH[:2], 1900
    write_rows(Path("rows.jsonl"), rows)
    assert aligned(command=command) == ["same", "bad"]
    assert nearkin("convert", "out").status == 0 and not any(row["error"] for row in yields().values())


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--shard", "1/2"], "needs --out-dir"),
        (["--out-dir", "out", "--shard", "0/2"], "count from 1"),
        (["--out-dir", "out", "--shard", "3/2"], "count from 1"),
        (["--out-dir", "out", "-o", "all.tsv"], "nearkin convert out"),
        (["--out-dir", "en"], "a folder of its own"),
        (["--out-dir", "en/a.txt"], "is a file"),
    ],
)
def test_mistakes(aligned, nearkin, flags, message):
    outcome = nearkin(*COMMAND, *flags)
    assert outcome.status == 2 and message in outcome.err and not Path("out").exists()


@pytest.mark.parametrize("suffix", ["parquet", "tsv", "json", "tmx", "xliff", "txt"])
def test_joining_holds_one_document_at_a_time(nearkin, monkeypatch, suffix):
    monkeypatch.setattr("nearkin.formats.documents.spool._BYTES_IN_MEMORY", 1)
    monkeypatch.setattr("nearkin.formats.documents.pair_tables._ROWS_A_GROUP", 2)
    row, peaks = {"en": ["word " * 20_000], "fr": ["mot"], "links": [{"en": [0], "fr": [0]}]}, []
    for size in (2, 4, 40):  # the first run imports what is needed
        for number in range(size):
            write_lines(Path(f"out/{number}.jsonl"), [json.dumps(row)])
        tracemalloc.start()
        assert nearkin("convert", "out", "-o", f"all.{suffix}").status == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 500_000  # of the 3.6 MB that the further texts have


def test_a_log_gets_the_time_left_now_and_then(monkeypatch, capsys):
    terminal.set_up_terminal()
    monkeypatch.setattr(terminal, "monotonic", iter(range(0, 100, 3)).__next__)
    with terminal.progress("Aligning", 10) as advance:
        for _ in range(5):
            advance(1)
    assert capsys.readouterr().err == "Aligning: 20%, about 0:00:24 left\nAligning: 40%, about 0:00:18 left\n"


@given(st.lists(st.one_of(st.text(), st.sampled_from(["a", "A", "a~2", "..", "CON", "ب" * 300, "ب" * 301]))))
def test_any_ids_get_distinct_plain_names(ids):
    names = names_of_ids(ids)
    assert len({name.casefold() for name in names}) == len(ids)
    assert all(Path(name).name == name and name[0] != "." and len(name.encode()) < 250 for name in names)


def test_files_keep_their_format_only_where_it_tells_them_apart():
    files = [Path("in", name) for name in ("a.ar.txt", "b.docx", "b.TXT", "c.txt.gz", "d.ar", "sub/b.txt")]
    expected = ["a.ar", "b.docx", "b.TXT", "c", "d.ar", "sub/b"]
    assert names_of_files(files, Path("in")) == [f"{name}.jsonl" for name in expected]
