"""Laid-out documents, and running text into sentences."""

import zipfile

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from stand_ins import split_sentences

PARAGRAPHS = [["The lease"], ["The rent is due in May & June.", "It is paid in cash."], ["Keys are handed over."]]
SENTENCES = [sentence for paragraph in PARAGRAPHS for sentence in paragraph]
HTML = """<html><head><title/><style>p {}</style><script>let x = "<p>No.</p>";</script></head><body><nav>Home</nav>
<h1>The lease</h1><!-- a comment --><p>The <b>re</b>nt is due in
May &amp; June.<sup><a href="#note">1</a></sup> It is paid in cash.<p hidden>No.</p><pre><code>x = 1</code></pre>
<ul><li>Keys are handed over.</ul></body></html>"""
TEXTS = {
    "txt": "\n\n".join(map(" ".join, PARAGRAPHS)),
    "html": HTML,
    "md": "---\ntitle: No\n---\n# The lease\n\nThe **rent** is due in\n[May](x.html) & June. It is paid in cash.\n\n"
    "```\nx = 1\n```\n\n- Keys are handed over.\n",
    "srt": "1\n00:00:01,000 --> 00:00:02,000\n- The lease\n- <i>The rent</i> is due\n\n"
    "2\n00:00:03,000 --> 00:00:04,000\n{\\an8}in May & June.\n"
    "3\n00:00:05,000 --> 00:00:06,000\nIt is paid in cash.\nKeys are handed over.\n",
    "vtt": "WEBVTT\n\nNOTE No.\n\nintro\n00:01.000 --> 00:02.000 line:0\n- The lease\n"
    "- <v Ann>The rent is due in May &amp; June.\n\n00:03.000 --> 00:04.000\nIt is paid in cash. Keys are handed over.",
}
PAGE_NUMBER = '<p style="font-size: 9px" class="pageNumber"></p>'
CUTS = [
    ("en", 'She said, "We are shut.|Come back."|Then she left.'),
    ("ar", "قالت: «المتجر مغلق.|عد غدا.»|ثم أغلقت الباب."),
    ("en", '"Is it?" she asked.|So did I.|Then he left.'),
    ("ar", "١. يدفع المستأجر الأجرة.|ولد عام 1920 م.|درس عند د. أحمد."),
    ("en", "1. See Smith v. Jones, 42 U.S.C. § 1983, No. 5.|J. K. Rowling said no.|It cost 3.5 dollars."),
    ("de", "Am 3. Mai galt Art. 5 Abs. 2 z. B. nicht.|Er wurde 3.|Dann ging er.|„Komm her.“|Sie kam."),
    ("is", "Sbr. 2. mgr. 5. gr. laga nr. 10/2000.|Hann kom 17. júní."),
    ("fr", "Il dit : « Je pars.|Adieu. »|Puis M. Dupont lut l'art. 5.|Il partit."),
    ("tr", "2. Dünya Savaşı bitti.|Herkes sevindi."),
    ("ru", "См. ст. 5 п. 2 закона.|А. С. Пушкин ушёл."),
    ("el", "Τι κάνεις;|Καλά είμαι."),
    ("zh", "他说：“我来了。|你呢？”|她没有回答。|“走吧。”"),
    ("ja", "彼は「行く。」と言った。|雨だ。"),
]


def write_epub(path, page=HTML, declaration=""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("META-INF/container.xml", '<container><rootfile full-path="a/book.opf"/></container>')
        items = '<item id="p" href="the%20page.xhtml" media-type="application/xhtml+xml"/>'
        spine = '<spine><itemref idref="p"/></spine>'
        book.writestr("a/book.opf", f"{declaration}<package><manifest>{items}</manifest>{spine}</package>")
        book.writestr("a/the page.xhtml", page)


def write_document(path):
    if path.suffix == ".epub":
        write_epub(path)
    elif path.suffix == ".docx":
        document = docx.Document()
        document.sections[0].header.paragraphs[0].text = "No."
        document.add_heading(SENTENCES[0])
        document.add_paragraph("The re").add_run(" ".join(PARAGRAPHS[1])[6:]).bold = True
        document.add_table(1, 1).cell(0, 0).text = SENTENCES[-1]
        document.save(path)
    else:
        path.write_text(TEXTS[path.suffix[1:]], encoding="utf-8-sig", newline="\r\n")
    return path


@pytest.mark.parametrize("suffix", [*TEXTS, "docx", "epub"])
def test_every_format_gives_the_same_sentences(nearkin, tmp_path, suffix):
    outcome = nearkin("split", write_document(tmp_path / f"a.{suffix}"), "--lang", "en")
    assert outcome.out.splitlines() == SENTENCES, outcome.err


def test_a_browsers_pdf_in_either_direction(nearkin, browser):
    arabic = ["وافق المجلس على الميزانية (نحو 500 دينار) قبل نهاية السنة المالية لعام 2019.", "لا يجوز تأجير الشقة."]
    page = browser.new_page()
    for language, direction, sentences in (("en", "ltr", SENTENCES[1:]), ("ar", "rtl", arabic)):
        page.set_content(
            f'<p dir="{direction}" style="width: 16em; font-family: DejaVu Sans">{" ".join(sentences)}</p>'
        )
        page.pdf(path="a.pdf", display_header_footer=True, header_template="<p></p>", footer_template=PAGE_NUMBER)
        assert nearkin("split", "a.pdf", "--lang", language).out.splitlines() == sentences


def test_what_cannot_be_read_is_refused_with_its_cause(nearkin, tmp_path):
    figure = Figure()
    figure.figimage([[0, 1], [1, 0]])
    figure.savefig(tmp_path / "scan.pdf")
    write_epub(tmp_path / "swollen.epub", " " * 20_000_000)
    write_epub(tmp_path / "entity.epub", declaration='<!DOCTYPE package [<!ENTITY x "y">]>')
    with zipfile.ZipFile(tmp_path / "entity.docx", "w") as archive:
        archive.writestr("word/document.xml", '<!DOCTYPE d [<!ENTITY x "y">]><d>&x;</d>')
    for name in ("text.pdf", "text.docx", "text.epub", "text.srt"):
        (tmp_path / name).write_text("Only words.")
    causes = {"scan.pdf": "scanned", "swollen.epub": "limit", "entity.epub": "Entities", "entity.docx": "DOCTYPE"}
    causes |= {"text.srt": "no time codes"} | {f"text.{suffix}": "is no whole" for suffix in ("pdf", "docx", "epub")}
    for name, cause in causes.items():
        outcome = nearkin("split", name, "--lang", "en")
        assert outcome.status == 2 and cause in outcome.err, outcome.err


@pytest.mark.parametrize(("language", "marked"), CUTS)
def test_where_running_text_is_cut(language, marked):
    text = marked.replace("|", "" if language in ("zh", "ja") else " ")
    assert split_sentences([text], language) == marked.split("|")


def test_wrapped_lines_are_joined_and_a_list_is_not():
    wrapped = [
        "The well-known committee read the report and recom-",
        "mended that the board approve this well-",
        "known plan.",
    ]
    joined = "The well-known committee read the report and recommended that the board approve this well-known plan."
    assert split_sentences(wrapped, "en") == [joined]
    chinese = ["昨天上午我和弟弟一起去了城里新开的图书馆，借了很多关于历史和", "地理的书。"]
    assert split_sentences(chinese, "zh") == ["".join(chinese)]
    for language, items in (
        (
            "en",
            ["Choose the folder for the backup", "Enter the password of this computer", "Restart the device to finish"],
        ),
        (
            "ar",
            [
                "اختر المجلد الذي ستحفظ فيه النسخة",
                "أدخل كلمة المرور التي تحمي الحاسوب",
                "أعد تشغيل الجهاز لإكمال التحديث",
            ],
        ),
    ):
        assert split_sentences(items, language) == items


@given(st.text('aB1م好 .!?"«»。()', max_size=60), st.sampled_from(["en", "ar", "de", "zh"]))
def test_splitting_loses_and_adds_nothing(text, language):
    assert "".join(split_sentences([text], language)).replace(" ", "") == text.replace(" ", "")
