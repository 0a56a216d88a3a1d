"""How many Arabic sentences come back exactly from PDFs that LibreOffice and Chromium wrote, beside pdftotext.

It needs `soffice`, `chromium` and `pdftotext`, and the fonts below.
"""

import html
import logging
import random
import shutil
import subprocess
import unicodedata

import docx
import regex
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from harness import argument_parser, print_table
from playwright.sync_api import sync_playwright
from spoilt_pairs import read_pairs

from nearkin.errors import InputError
from nearkin.formats.documents.splitting import split_paragraphs
from nearkin.formats.documents.texts import read_side

FONTS = ("DejaVu Sans", "Noto Naskh Arabic", "Noto Sans Arabic", "Amiri", "Scheherazade")
FOOTER = '<p style="font-size: 9px; margin: auto" class="pageNumber"></p>'


def as_seen(text):
    """Without what no page shows: direction marks, extra spaces, and the order of two marks on one letter."""
    return " ".join(unicodedata.normalize("NFC", regex.sub(r"\p{Cf}", "", text)).split())


def with_vowel_marks(text, rng):
    """At random, since the pairs have few. One letter in eight has a shadda too."""

    def marked(letter):
        return letter[0] + "\u0651" * (rng.random() < 1 / 8) + rng.choice("\u064e\u064e\u064f\u0650\u0652")

    return regex.sub(r"[\u0628\u062a-\u063a\u0641-\u0648\u064a](?!\p{M})", marked, text)


def by_chromium(paragraphs, font, file, page):
    body = "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs)
    page.set_content(f"<body dir=rtl lang=ar style=\"font-family: '{font}'\">{body}</body>")
    margin = dict.fromkeys(("top", "bottom", "left", "right"), "2cm")
    page.pdf(path=file, margin=margin, display_header_footer=True, header_template="<p></p>", footer_template=FOOTER)


def by_libreoffice(paragraphs, font, file, page):
    document = docx.Document()
    for text in paragraphs:
        paragraph = document.add_paragraph()
        paragraph._p.get_or_add_pPr().append(OxmlElement("w:bidi"))
        run = paragraph.add_run(text)
        run.font.name = font
        run._r.rPr.rFonts.set(qn("w:cs"), font)
    document.save(file.with_suffix(".docx"))
    command = ["soffice", "--headless", "--convert-to", "pdf", "--outdir", file.parent, file.with_suffix(".docx")]
    subprocess.run(command, check=True, capture_output=True)


def ours(file):
    try:
        return [sentence for paragraph in read_side(file, "utf-8").paragraphs("ar") for sentence in paragraph]
    except InputError:
        return []


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--split", choices=("dev", "test"), default="test", help="steer by dev")
    parser.add_argument("--pairs", type=int, default=200, help="of each of NTREX and FLORES")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    work, rng, rows = (
        arguments.work / f"pdfs-{arguments.split}-{arguments.seed}-{arguments.pairs}",
        random.Random(arguments.seed),
        [],
    )
    work.mkdir(parents=True, exist_ok=True)
    pairs = [read_pairs(arguments.data, name, arguments.split) for name in ("ntrex", "flores")]
    plain = [as_seen(arabic) for some in pairs for arabic, _ in rng.sample(some, arguments.pairs)]
    texts = {"none": plain, "added": [with_vowel_marks(text, rng) for text in plain]}
    with sync_playwright() as playwright:
        offline = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline).new_page()
        for program, write in (("Chromium", by_chromium), ("LibreOffice", by_libreoffice)):
            for font in FONTS:
                for marks, paragraphs in texts.items():
                    if not (file := work / f"{program}-{font}-{marks}.pdf").exists():
                        write(paragraphs, font, file, page)
                    wanted = [as_seen(each) for sentences in split_paragraphs(paragraphs, "ar") for each in sentences]
                    found = set(map(as_seen, ours(file)))
                    # pdftotext cuts no sentences, so it is enough that one stands anywhere in its text.
                    peer = subprocess.run(["pdftotext", file, "-"], capture_output=True, text=True).stdout
                    peer = as_seen(unicodedata.normalize("NFKC", peer))
                    figures = {
                        "nearkin": sum(each in found for each in wanted) / len(wanted),
                        "pdftotext": sum(unicodedata.normalize("NFKC", each) in peer for each in wanted) / len(wanted),
                    }
                    rows.append({"program": program, "font": font, "vowel marks": marks} | figures)
    means = {name: sum(row[name] for row in rows) / len(rows) for name in figures}
    print_table(f"The share of {len(wanted)} sentences that come back exactly", [*rows, {"program": "All"} | means])


if __name__ == "__main__":
    main()
