"""`align` reads what it is pointed at, in each side's encoding, and says what it leaves aside."""

import os
from pathlib import Path

import pytest
from stand_ins import split_sentences, toy_pairs, write_rows

from nearkin import Aligner, InputError, SentenceTransformerICP
from nearkin.formats.languages import is_language_code, looks_swapped

ARABIC, ENGLISH = map(list, zip(*toy_pairs(3), strict=True))


@pytest.fixture
def align(nearkin, bert):
    return lambda *arguments: nearkin("align", *arguments, "--src-lang", "ar", "--tgt-lang", "en", "--model", bert)


def write_texts(folder, count=3, encoding="utf-8"):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "a.ar.txt").write_text("\n".join(ARABIC[:count]), encoding)
    Path(folder, "a.en.txt").write_text("\n".join(f"“{text}”" for text in ENGLISH[:count]), "utf-8")
    return Path(folder, "a.ar.txt"), Path(folder, "a.en.txt")


def test_an_earlier_output_in_the_folder_does_not_hide_the_texts(align, nearkin, bert):
    write_texts("f", count=2)
    assert align("f", "-o", "f/out.ar-en.jsonl").status == 0
    write_texts("f")
    for outcome in (align("f"), nearkin("align", "f", "--model", bert)):
        assert ENGLISH[2] in outcome.out and "out.ar-en.jsonl" in outcome.err
    assert align("f", "-o", "f/out.ar-en.jsonl").status == 0


def test_documents_are_read_with_a_word_on_their_links_and_on_other_files(align):
    write_texts("f")
    write_rows(Path("f/documents.jsonl"), [{"ar": ARABIC, "en": ENGLISH}])
    outcome = align("f")
    assert len(outcome.rows) == 1 and "a.ar.txt, a.en.txt" in outcome.err and "links already" not in outcome.err
    write_rows(Path("corrected.jsonl"), outcome.rows)
    assert "1 of 1 documents have links already" in align("corrected.jsonl", "--format", "tmx").err


@pytest.mark.parametrize("encoding", ["cp1256", "utf-16"])
def test_each_side_has_an_encoding_of_its_own(align, encoding):
    expected, files = align(*write_texts("plain")).out, write_texts("mixed", encoding=encoding)
    assert align(*files, "--src-encoding", encoding).out == expected
    assert align(*files, "--encoding", encoding, "--tgt-encoding", "utf-8").out == expected
    for outcome in (align(*files), align(*files, "--encoding", encoding)):
        assert outcome.status == 2 and "--src-encoding" in outcome.err


def test_a_document_or_a_pipe_is_refused_as_what_it_is(align, nearkin):
    source, _ = write_texts("f")
    Path("book.docx").write_bytes(b"PK\3\4\xff")
    assert "no whole .docx" in align(source, "book.docx").err
    assert "word processor" in align(source, Path("book.docx").rename("book.odt")).err
    assert "no whole" in nearkin("train", "task=jisr_align", f"data.train={Path('book.odt').rename('a.xlsx')}").err
    os.mkfifo("piped.jsonl")
    for task in ("jisr_align", "execution_stage2", "ircp"):
        assert "is a pipe" in nearkin("train", f"task={task}", "data.train=piped.jsonl").err


def test_language_codes_in_other_spellings():
    assert is_language_code("ar-x-gulf") and looks_swapped("Hello", "مرحبا", ("ar-x-gulf", "en"))
    assert not is_language_code("doc_a")
    assert not looks_swapped("Dobar dan", "Добрый день", ("sr-latn", "ru"))
    assert looks_swapped("Добрый день", "Dobar dan", ("sr-latn", "ru"))
    german = ["Er kam am 3. Oktober bzw. am Abend. Dann ging er."]
    assert split_sentences(german, "deu") == split_sentences(german, "de") != split_sentences(german, "qaa")


def test_the_classes_take_generators_and_cut_emoji(bert):
    aligner, model = Aligner.load(bert), SentenceTransformerICP.load(bert)
    cut = [*ENGLISH[:2], "bar \ud83d"]
    assert aligner.align(iter(ARABIC), iter(cut)) == aligner.align(ARABIC, [*ENGLISH[:2], "bar \ufffd"])
    assert (model.encode(iter(cut)) == model.encode([*ENGLISH[:2], "bar \ufffd"])).all()
    for wrong in (None, [1], [b"bytes"]):
        with pytest.raises(InputError):
            aligner.align(wrong, ENGLISH)
        with pytest.raises(InputError):
            model.encode(wrong)
