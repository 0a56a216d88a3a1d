"""Documents that were read otherwise than a reader sees them. The inputs are model-written."""

import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nearkin.formats.documents.readers.bidi import texts_of
from nearkin.formats.documents.readers.glyphs import Glyph
from nearkin.formats.documents.readers.lines import rows_of

FAULTS = Path(__file__).parents[1] / "faults/documents"
ARABIC = {
    "range.pdf": "استمر البناء في الفترة 1995-1998 دون توقف.",
    "vowels.pdf": "دَخَلَ الوَلَدُ المَدْرَسَةَ.",
    "actual-text.pdf": "وُقّع العقد أمس.|قال المدير إن الوقت قد حان.",
    "narrow.pdf": "افتتح المهندسون الجسر الجديد في 2019.|تعلم الطالب لغة Python.|انتهى الدرس.",
    "cells.pdf": "السنة السعر الكمية 2019 30 400",
    "brackets.pdf": "اتصل بنا ( في أي وقت ) إن كان العمر > 18.",
    "stops-first.srt": "وصل القطار.|انتظرني هنا!",
    "direction-marks.srt": "أين المفتاح؟|في الدرج.",
}
REFRAIN = "|And the river runs on."
ENGLISH = {
    "tight.pdf": "The ferry leaves at noon.",
    "articles.pdf": "Article 1|The club meets on Mondays.|Article 2|Members pay in January.|"
    "Article 3|Guests sign the book.",
    "refrain.pdf": f"The mill stands still at dawn.{REFRAIN}|The barn is dark at noon.{REFRAIN}|"
    f"The lane is white with frost.{REFRAIN}",
    "last-line.pdf": "The bridge was opened in 1987.",
    "rolling.vtt": "first boil water|then add rice|and wait",
    "signs.srt": "The tide is low.|Who is there?|A friend.|20 euros, please.",
    "styles.srt": "The gate is shut.",
    "region.vtt": "The shop is closed.",
    "power.html": "The tank holds 10⁶ litres.",
    "power.docx": "The tank holds 10⁶ litres.",
    "changes.html": "The fee is 30 euros.",
    "hidden.html": "The pool opens at six.|Towels are free.",
    "menu.html": "We bake daily.",
    "toml-front.md": "We bake daily.",
    "comment-front.md": "We bake daily.",
    "notes.md": "Bread|We bake daily.|Except on Sundays.",
    "utf16.epub": "The owl woke at dusk.",
    "svg.epub": "The owl woke.|It was hungry.|It flew off.",
    "cdata.epub": "The owl woke.|It was hungry.",
    "field.docx": "See table 4 for prices.",
    "direction.docx": "The sign says مرحبا in red.",
}
CASES = {"ar": ARABIC, "en": ENGLISH, "ja": {"ruby.docx": "猫が好きです。"}}
TAGS = "div p nav del pre code svg text math sup td li noscript textarea x-new"
WRAPPERS = "sdt hyperlink smartTag fldSimple ins bdo tc txbxContent new"
MARKER = "The heron stood still."
WORD = '<w:document xmlns:w="w"><w:body><w:p><w:r><w:t>Begin.</w:t></w:r></w:p>{}</w:body></w:document>'
in_a_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize(("language", "name"), [(language, name) for language in CASES for name in CASES[language]])
def test_a_document_is_read_as_a_reader_sees_it(nearkin, language, name):
    assert nearkin("split", FAULTS / name, "--lang", language).out.splitlines() == CASES[language][name].split("|")


def test_a_font_with_a_wrong_map_is_named(nearkin):
    outcome = nearkin("split", FAULTS / "wrong-map.pdf", "--lang", "ar")
    assert outcome.status == 2 and "the font T does not say" in outcome.err


def test_a_letter_with_no_width_of_its_own_is_kept():
    """Some fonts draw lam-alef as a wide lam and an alef over it."""
    drawn = [("ا", 0, 3), ("ي", 3, 7), ("ا", 7, 7), ("ل", 7, 13)]
    (row,) = rows_of([Glyph(letter, left, right, 0, 12, "font") for letter, left, right in drawn])
    assert texts_of([[row]]) == [["لايا"]]


def test_a_browsers_arabic_comes_back_and_its_running_head_is_quoted(nearkin, browser):
    sentences = [
        "بدأ وباء COVID-19 في 2019-12-31 وارتفعت الأسعار 7.5% (أي «كثيرا») بعده.",
        "كَتَبَ المُعَلِّمُ الدَّرْسَ عَلَى السَّبُّورَةِ.",
        "يعمل برنامج Python (IDE) على شبكة 802.11n من الساعة 9:30 حتى ١٢:٤٥ كل يوم.",
    ]
    page = browser.new_page()
    page.set_content(f'<p dir="rtl" style="break-after: page; font-family: DejaVu Sans">{" ".join(sentences)}</p>' * 3)
    head = '<p style="font-size: 9px">The town gazette</p>'
    page.pdf(
        path="a.pdf", display_header_footer=True, header_template=head, footer_template="<p></p>", margin={"top": "3cm"}
    )
    outcome = nearkin("split", "a.pdf", "--lang", "ar")
    assert outcome.out.splitlines() == 3 * sentences and "left out: 3, such as 'The town gazette'" in outcome.err


@in_a_folder
@given(
    st.lists(st.sampled_from(TAGS.split()), max_size=4),
    st.sampled_from(["", " hidden", ' role="navigation"', ' style="display:none"']),
    st.sampled_from(["html", "md"]),
)
def test_a_marker_in_any_markup_is_read_or_quoted(nearkin, tags, attribute, suffix):
    Path(f"a.{suffix}").write_text("<p>Begin.</p>" + "".join(f"<{tag}{attribute}>" for tag in tags) + MARKER)
    outcome = nearkin("split", f"a.{suffix}", "--lang", "en")
    assert MARKER in outcome.out + outcome.err


@in_a_folder
@given(
    st.lists(st.sampled_from(WRAPPERS.split()), max_size=3),
    st.sampled_from(["", "<w:rPr><w:vanish/></w:rPr>"]),
    st.sampled_from(["document", "footnotes", "comments", "header1", "charts/chart1"]),
)
def test_a_marker_in_any_part_of_a_docx_is_read_or_quoted(nearkin, wrappers, properties, part):
    run = f"<w:r>{properties}<w:t>{MARKER}</w:t></w:r>"
    for name in wrappers:
        run = (
            f"<w:{name}><w:p>{run}</w:p></w:{name}>" if name in ("tc", "txbxContent") else f"<w:{name}>{run}</w:{name}>"
        )
    with zipfile.ZipFile("a.docx", "w") as archive:
        for name, body in ({"document": ""} | {part: f"<w:p>{run}</w:p>"}).items():
            archive.writestr(f"word/{name}.xml", WORD.format(body))
    outcome = nearkin("split", "a.docx", "--lang", "en")
    assert MARKER in outcome.out + outcome.err


@in_a_folder
@given(st.integers(1, 8), st.sampled_from(["", "NOTE ", "- ", "<i>"]))
def test_a_marker_on_any_line_of_subtitles_is_read_or_quoted(nearkin, place, before):
    lines = ["WEBVTT", "", "1", "00:01.000 --> 00:02.000", "Begin.", "", "00:03.000 --> 00:04.000", "End."]
    Path("a.vtt").write_text("\n".join([*lines[:place], before + MARKER, *lines[place:]]))
    outcome = nearkin("split", "a.vtt", "--lang", "en")
    assert MARKER in outcome.out + outcome.err
