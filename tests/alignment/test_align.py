"""The aligner and its command, with the real small model where meaning matters."""

import io
import json
import os
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import split_sentences, write_rows

from nearkin import Aligner
from nearkin.formats.documents.document import Document, Link
from nearkin.formats.documents.sentence_pairs import PairReader
from nearkin.formats.documents.writers import write_tmx, write_tsv
from nearkin.samples import SAMPLES

SMALL = "paraphrase-multilingual-MiniLM-L12-v2"
LANGUAGES = ["--src-lang", "ar", "--tgt-lang", "en"]
# Short sentences in Moroccan and Gulf Arabic, then in Standard Arabic.
ARABIC, ENGLISH = map(
    list, zip(*(line.split("\t") for line in (SAMPLES / "pairs.tsv").read_text().splitlines()[251:311]), strict=True)
)
TRICKY = ["=1+1", "<script>alert(1)</script>", "[red]x[/red]", '"Quoted," he said\tto me', "'=kept", "a\u2028b\x0bc"]


@pytest.fixture(scope="module")
def aligner():
    return Aligner.load(SMALL)


def shapes(links):
    return [link[:2] for link in links]


def write_pair(folder, source, target, ending="\n"):
    for name, lines in (("a.ar.txt", source), ("a.en.txt", target)):
        (folder / name).write_text("".join(line + ending for line in lines), newline="")
    return folder / "a.ar.txt", folder / "a.en.txt"


@pytest.mark.parametrize("method", ["tokens", "spans"])
def test_merges_omissions_and_blank_lines(method):
    arabic = ARABIC[-12:]
    source = [*arabic[:2], " ", " ".join(arabic[2:4]), *arabic[4:7], *arabic[8:]]
    expected = [((0,), (0,)), ((1,), (1,)), ((3,), (2, 3)), *(((i,), (i,)) for i in (4, 5, 6)), ((), (7,))]
    expected += [((i,), (i + 1,)) for i in range(7, 11)]
    assert shapes(Aligner.load(SMALL, aligner=method).align(source, ENGLISH[-12:])) == expected


@pytest.mark.parametrize("first", [0, 20, 40])
def test_a_missing_third_becomes_null_links(aligner, first):
    kept = [index for index in range(60) if not first <= index < first + 20]
    links = shapes(aligner.align(ARABIC, [ENGLISH[index] for index in kept]))
    assert links == [((index,), (kept.index(index),) if index in kept else ()) for index in range(60)]


def test_lines_that_are_whole_paragraphs(aligner):
    source, target = ([" ".join(side[first : first + 12]) for first in range(0, 60, 12)] for side in (ARABIC, ENGLISH))
    assert shapes(aligner.align(source, target)) == [((index,), (index,)) for index in range(5)]


def test_marks_and_presentation_forms_change_nothing(aligner):
    decorated = ["\u200f" + line.replace("ب", "بَـ").replace("لا", "ﻻ") for line in ARABIC[:12]]
    assert aligner.align(decorated, ENGLISH[:12]) == aligner.align(ARABIC[:12], ENGLISH[:12])


def test_empty_single_and_huge_lines(aligner):
    assert aligner.align([], []) == []
    assert shapes(aligner.align(["", ARABIC[0]], [])) == [((1,), ())]
    assert shapes(aligner.align(ARABIC[:1], ENGLISH[:1])) == [((0,), (0,))]
    assert shapes(aligner.align([" ".join(ARABIC) * 200], [" ".join(ENGLISH) * 200])) == [((0,), (0,))]


def test_disorder_is_reported_with_line_numbers(nearkin, tmp_path):
    def warnings(target, *flags):
        return nearkin("align", *write_pair(tmp_path, ARABIC[:30], target), *LANGUAGES, "--model", SMALL, *flags).err

    moved = ENGLISH[6:30] + ENGLISH[:6]
    assert "Warning" not in warnings(ENGLISH[:30])
    assert "lines 1 to 6 look reordered: they match target lines 25 to 30" in warnings(moved, "--no-reorder")
    assert "Warning" not in warnings(moved)
    assert "look unrelated" in warnings(ENGLISH[30:])


def test_splitting():
    assert split_sentences(["هل جاء؟ نعم، جاء أمس. ثم ذهب"], "ar") == ["هل جاء؟", "نعم، جاء أمس.", "ثم ذهب"]
    assert split_sentences(["A title", "", "Dr. Nile came. He left."], "en") == [
        "A title",
        "Dr. Nile came.",
        "He left.",
    ]


@pytest.mark.parametrize("suffix", ["tsv", "jsonl"])
def test_output_trains_and_keeps_the_users_text(nearkin, bert, tmp_path, suffix):
    files = write_pair(tmp_path, TRICKY, TRICKY, "\r\n")
    assert (
        nearkin(
            "align",
            *files,
            "--src-lang",
            "de",
            "--tgt-lang",
            "en",
            "--model",
            bert,
            "--del-cost",
            50,
            "-o",
            f"out.{suffix}",
        ).status
        == 0
    )
    pairs = list(PairReader(("de", "en"), ("de", "en"), "utf-8").read(tmp_path / f"out.{suffix}"))
    assert [" ".join(side) for side in zip(*pairs, strict=True)] == [" ".join(TRICKY)] * 2
    assert suffix == "jsonl" or "\n'=1+1" in (tmp_path / "out.tsv").read_text()


@given(st.lists(st.text("a '\"=\t,;-", min_size=1).filter(str.strip), min_size=1, max_size=4))
def test_any_sentence_survives_tsv_and_tmx(tmp_path_factory, texts):
    document = Document("d", ("de", "en"), texts, texts, [Link((index,), (index,)) for index in range(len(texts))])
    path, tmx = tmp_path_factory.getbasetemp() / "round.tsv", io.StringIO()
    with path.open("w") as stream:
        write_tsv([document], stream)
    assert list(PairReader(("de", "en"), ("de", "en"), "utf-8").read(path)) == [(text.strip(),) * 2 for text in texts]
    write_tmx([document], tmx)
    assert [seg.text for seg in ElementTree.fromstring(tmx.getvalue().encode()).iter("seg")][::2] == texts


def test_the_review_page_escapes_text_and_sets_direction(nearkin, bert, tmp_path):
    page = nearkin(
        "align", *write_pair(tmp_path, ARABIC[:6], TRICKY), *LANGUAGES, "--model", bert, "--format", "html"
    ).out
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert 'lang="ar" dir="rtl"' in page and 'lang="en" dir="ltr"' in page


def test_a_folder_of_pairs_and_min_score(nearkin, tmp_path):
    write_pair(tmp_path, ARABIC[:5], ENGLISH[:5])
    (document,) = nearkin("align", tmp_path, *LANGUAGES, "--model", SMALL, "--format", "jsonl").rows
    assert [(link["ar"], link["en"]) for link in document["links"]] == [([i], [i]) for i in range(5)]
    cut = sorted(link["score"] for link in document["links"])[0] + 0.0006
    lines = nearkin(
        "align", tmp_path, *LANGUAGES, "--model", SMALL, "--format", "links", "--min-score", min(cut, 1)
    ).out
    assert len(lines.splitlines()) < 5


def test_vecalign_gold_and_swapped_links(nearkin, tmp_path):
    for suffix, lines in {"ar": ARABIC[:4], "en": ENGLISH[:4], "aren": ["[0]:[0]", "[1]:[1]", "[2, 3]:[2, 3]"]}.items():
        (tmp_path / f"gold.{suffix}").write_text("\n".join(lines))
    links = [
        {"ar": [0], "en": [0]},
        {"ar": [1], "en": [1]},
        {"ar": [2, 3], "en": [2, 3]},
        {"ar": [0], "en": [3], "swapped": True},
    ]
    write_rows(tmp_path / "gold.jsonl", [{"ar": ARABIC[:4], "en": ENGLISH[:4], "links": links}])
    files = json.loads(nearkin("evaluate", "align", "gold.aren", "gold.jsonl", "--model", SMALL, "--json").out)["files"]
    assert files["gold.aren"] == files["gold.jsonl"]
    assert (files["gold.aren"]["precision"], files["gold.aren"]["recall"]) == (2 / 4, 2 / 3)


def test_stored_means_centre_a_trained_model(nearkin, trained, tmp_path):
    from stand_ins import toy_pairs

    files = write_pair(tmp_path, *zip(*toy_pairs(8, seed=5), strict=True))
    lines = nearkin(
        "align",
        *files,
        *LANGUAGES,
        "--model",
        trained("jisr_align") / "final",
        "--center",
        "global",
        "--format",
        "links",
    ).out
    assert [line.rpartition(":")[0] for line in lines.splitlines()] == [f"[{i}]:[{i}]" for i in range(8)]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("kind", ["jsonl", "tmx", "html"])
def test_a_file_name_that_is_not_utf_8(nearkin, bert, kind):
    names = [os.fsdecode("كتاب".encode("cp1256") + ending) for ending in (b".ar.txt", b".en.txt")]
    for name, lines in zip(names, (ARABIC, ENGLISH), strict=True):
        Path(name).write_text("\n".join(lines[:3]), encoding="utf-8")
    outcome = nearkin("align", *names, *LANGUAGES, "--model", bert, "--del-cost", "9", "-o", f"out.{kind}")
    assert outcome.status == 0, outcome.err
    assert ENGLISH[0] in Path(f"out.{kind}").read_text(encoding="utf-8")
