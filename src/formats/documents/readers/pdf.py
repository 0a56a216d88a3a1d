"""The text layer of a PDF. Its lines are put together into paragraphs by where they stand on the page."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LTChar, LTContainer, LTItem
from pdfminer.pdfdocument import PDFEncryptionError
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.psexceptions import PSException

from ....errors import InputError
from ...languages import is_right_to_left
from ...office_zip import damaged
from ...text import explain_read_errors
from ..wrapping import ends_a_sentence, join_wrapped, words_of
from .glyphs import Glyph, text_of_line

log = logging.getLogger(__name__)

MAX_PAGES = 10_000
_PAGE_NUMBER = re.compile(r"\W*(\d+|[ivx]+)(\s*/\s*\d+)?\W*")
_NO_CHARACTER = re.compile(r"\(cid:\d+\)|\0")  # a glyph whose font does not say what it stands for
_MOST_UNKNOWN = 0.05
_FEWEST_REPEATS = 3
_GAP_OF_A_PARAGRAPH, _CHANGE_OF_SIZE, _FULL = 1.3, 0.12, 0.7


class _Line(NamedTuple):
    text: str
    page: int
    width: float
    bottom: float
    height: float


def read_pdf(path: Path, encoding: str) -> Iterator[str]:
    try:
        with explain_read_errors(path):
            pages = list(_pages(path))
    except InputError:
        raise
    except PDFEncryptionError as error:
        raise InputError(f"{path} has a password. Save it again without one.") from error
    except (PSException, ValueError, TypeError, LookupError, AssertionError, RecursionError) as error:
        raise damaged(path, error) from error
    body = _without_running_heads(pages, path)
    lines = [line for page in body for line in page]
    if not lines:
        raise InputError(f"{path} has no text layer, so it is probably scanned. Run OCR on it first.")
    if unknown := sum(line.text.count("\ufffd") for line in lines):
        if unknown > _MOST_UNKNOWN * sum(len(line.text) for line in lines):
            raise InputError(f"{path}: its fonts do not say which letters they show. Run OCR on it first.")
        log.warning("%s: letters that its fonts do not name, which became U+FFFD: %d", path, unknown)
    if empty := [str(number) for number, page in enumerate(body, start=1) if not page]:
        log.warning("%s: %d pages have no text, and may be scanned: %s", path, len(empty), ", ".join(empty[:20]))
    return _paragraphs(lines)


def _pages(path: Path) -> Iterator[list[_Line]]:
    resources = PDFResourceManager()
    device = PDFPageAggregator(resources)
    with path.open("rb") as stream:
        pages = list(islice(PDFPage.get_pages(stream), MAX_PAGES + 1))
        if len(pages) > MAX_PAGES:
            raise InputError(f"{path}: past the limit of {MAX_PAGES:,} pages. Align it in parts.")
        for number, page in enumerate(pages):
            PDFPageInterpreter(resources, device).process_page(page)
            rows = _rows(device.get_result())
            leftward = is_right_to_left("".join(glyph.text for row in rows for glyph in row))
            yield [line for row in rows if (line := _line(row, number, leftward)).text]


def _rows(page: LTItem) -> list[list[Glyph]]:
    """In the order in which the file draws them, which is the order of reading in all but elaborate layouts."""
    rows: list[list[Glyph]] = []
    for glyph in _glyphs(page):
        if not rows or abs(glyph.baseline - rows[-1][0].baseline) > 0.7 * max(glyph.size, rows[-1][0].size):
            rows.append([])
        rows[-1].append(glyph)
    return rows


def _glyphs(item: LTItem) -> Iterator[Glyph]:
    if isinstance(item, LTChar):
        yield Glyph(_NO_CHARACTER.sub("\ufffd", item.get_text()), item.x0, item.x1, item.matrix[5], item.size)
    elif isinstance(item, LTContainer):
        for child in item:
            yield from _glyphs(child)


def _line(glyphs: list[Glyph], page: int, is_leftward: bool) -> _Line:
    width = max(glyph.right for glyph in glyphs) - min(glyph.left for glyph in glyphs)
    baseline, size = median(glyph.baseline for glyph in glyphs), median(glyph.size for glyph in glyphs)
    return _Line(text_of_line(glyphs, is_leftward), page, width, baseline, size)


def _without_running_heads(pages: list[list[_Line]], path: Path) -> list[list[_Line]]:
    """Page numbers go, and so do the lines that stand at the top or the bottom of many pages."""

    def outermost(lines: list[_Line]) -> set[_Line]:
        return {choose(lines, key=lambda line: line.bottom) for choose in (min, max)} if lines else set()

    def pattern(line: _Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.bottom)

    edges = [line for lines in pages for line in outermost(lines)]
    repeats = Counter(map(pattern, edges))
    often = max(_FEWEST_REPEATS, len(pages) // 4)
    heads = {line for line in edges if repeats[pattern(line)] >= often or _PAGE_NUMBER.fullmatch(line.text)}
    if heads:
        log.info("%s: running heads and page numbers, left out: %d", path, len(heads))
    return [[line for line in lines if line not in heads] for lines in pages]


def _paragraphs(lines: list[_Line]) -> Iterator[str]:
    words = words_of(line.text for line in lines)
    width = sorted(line.width for line in lines)[len(lines) * 9 // 10]
    steps = sorted(step for above, below in pairwise(lines) if (step := above.bottom - below.bottom) > below.height / 2)
    spacing = steps[len(steps) // 4] if steps else 0.0
    held = [lines[0].text]
    for above, below in pairwise(lines):
        is_apart = above.page == below.page and above.bottom - below.bottom > _GAP_OF_A_PARAGRAPH * spacing
        is_resized = abs(above.height - below.height) > _CHANGE_OF_SIZE * above.height
        is_short = above.width < _FULL * width and (ends_a_sentence(above.text) or not below.text[0].islower())
        if is_apart or is_resized or is_short:
            yield join_wrapped(held, words)
            held = []
        held.append(below.text)
    yield join_wrapped(held, words)
