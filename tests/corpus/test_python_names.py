"""`nearkin.corpus` gives what the commands give, also on a Ray cluster."""

import csv
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet
import pytest
from travel_text import ENGLISH, FRENCH, LANGUAGES, PAIRS, write_lines

from nearkin import Aligner, InputError
from nearkin.corpus import PairFilter, mine, read_sentences

pytestmark = pytest.mark.usefixtures("jisr_loaded_once")


def test_read_sentences(tmp_path):
    (tmp_path / "a.html").write_text("<h1>Rain</h1><p>Dr. Jones left. It rained.</p>")
    assert read_sentences(str(tmp_path / "a.html"), "en") == ["Rain", "Dr. Jones left.", "It rained."]
    for arguments in ((tmp_path / "a.html", "English!"), (tmp_path / "none.docx", "en"), (tmp_path, "en")):
        with pytest.raises(InputError):
            read_sentences(*arguments)


def test_judgements_are_those_of_the_command(nearkin):
    pairs = [*PAIRS[:4], (ENGLISH[5], FRENCH[11]), PAIRS[0], ("", "Oui")]
    pair_filter = PairFilter.load("jisr")
    judged = list(pair_filter.judge(iter(pairs), "en", "fr"))
    assert [each.reason for each in judged] == [None] * 4 + ["not a translation", "duplicate", "not a translation"]
    assert [each.keep for each in judged] == [each.score > 0.16 for each in judged] == [True] * 4 + [False] * 3
    assert list(pair_filter.judge(pairs, "en", "fr")) == judged and list(pair_filter.judge([])) == []
    write_lines(Path("pairs.tsv"), ["en\tfr", *map("\t".join, pairs)])
    kept = nearkin("filter", "pairs.tsv", "--model", "jisr").out.splitlines()[1:]
    assert kept == ["\t".join(pair) for pair, each in zip(pairs, judged, strict=True) if each.keep]


@pytest.mark.parametrize("pairs", ["ab", ("ab", "cd"), [("a",)], [("a", None)], [{"en": "a", "fr": "b"}], [3], None])
def test_what_is_no_list_of_pairs_is_refused(pairs):
    with pytest.raises(InputError, match="pairs"):
        list(PairFilter.load("jisr").judge(pairs, "en", "fr"))


def test_mined_links_are_those_of_the_command(nearkin):
    english, french = ENGLISH[:18], FRENCH[:5:-1]
    links = mine(iter(english), french, "en", "fr", "jisr", cache="vectors")
    found = [(english[link.source[0]], french[link.target[0]]) for link in links]
    assert len(found) >= 10 and set(found) <= set(PAIRS)
    files = write_lines(Path("en.txt"), english), write_lines(Path("fr.txt"), french)
    table = nearkin("mine", *files, *LANGUAGES, "--model", "jisr", "--cache", "vectors", "--format", "csv").out
    assert [(row["en"], row["fr"]) for row in csv.DictReader(table.splitlines())] == found


def test_the_ray_example_on_a_local_cluster(tmp_path):
    expected, aligner, pair_filter = [], Aligner.load("jisr"), PairFilter.load("jisr")
    for name, first in (("a.txt", 0), ("b.txt", 8)):
        english, french = [*ENGLISH[first : first + 8], "It costs 90 euros."], FRENCH[first : first + 8]
        french = [*french, "Cela coûte 50 euros."]
        write_lines(tmp_path / "en" / name, english)
        write_lines(tmp_path / "fr" / name, french)
        pairs = [(english[i], french[j]) for (i,), (j,), _ in aligner.align(english, french, "en", "fr")]
        expected += [
            (name, *pair) for pair, each in zip(pairs, pair_filter.judge(pairs, "en", "fr"), strict=True) if each.keep
        ]
    write_lines(tmp_path / "en/bad.docx", ["no zip"])
    script = Path(__file__).parents[2] / "examples/ray_corpus/align_and_filter.py"
    command = [sys.executable, script, "en", "fr", "out", *LANGUAGES, "--model", "jisr", "--address", "local"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]
    rows = pyarrow.parquet.read_table(tmp_path / "out").to_pylist()
    assert sorted((row["document"], row["en"], row["fr"]) for row in rows) == sorted(expected) and len(expected) == 16
    assert "bad.docx" in done.stdout + done.stderr
