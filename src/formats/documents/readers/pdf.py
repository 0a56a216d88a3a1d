"""The text layer of a PDF. Its lines are put together into paragraphs by where they stand on the page."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import regex
from pdfminer.pdfdocument import PDFEncryptionError
from pdfminer.psexceptions import PSException

from ....errors import InputError
from ...office_zip import damaged
from ...text import explain_read_errors
from ..left_out import LeftOut
from ..wrapping import ends_a_sentence, join_wrapped, words_of
from .bidi import texts_of
from .glyphs import read_pages
from .lines import rows_of

log = logging.getLogger(__name__)

# No language is written mostly in these. They are what a font's own codes look like when they are taken for Unicode.
_UNLIKELY = regex.compile(r"[\x00-\x08\x80-\x9f\xa1-\xff\u0180-\u02ff\u03d0-\u03ff\ue000-\uf8ff\ufffd]")
_MOST_UNKNOWN, _FEWEST_JUDGED = 0.05, 10
_PAGE_NUMBER = re.compile(
    r"\W*(?:(?:page|p\.|seite|página|صفحة|الصفحة|ص)\s*)?(\d{1,5}|[ivx]+)(\s*(?:/|of|من)\s*\d+)?[^\w.]*", re.I
)
_NUMBERED_HEADING = re.compile(r"\w+ \W?\d+\W?")
_FEWEST_REPEATS = 3
_EDGE, _MARGIN = 0.2, 0.085  # of the page's height
_GAP_OF_A_HEAD, _CHANGE_OF_SIZE, _FULL = 1.3, 0.12, 0.7


class _Line(NamedTuple):
    text: str
    page: int
    width: float
    bottom: float
    height: float


def read_pdf(path: Path, encoding: str, left_out: LeftOut) -> Iterator[str]:
    rows, heights, letters = [], [], defaultdict[str, Counter[str]](Counter)
    try:
        with explain_read_errors(path):
            for page in read_pages(path):
                rows.append(rows_of(page.glyphs))
                heights.append(page.height)
                left_out.add("letters that a page cuts off", page.clipped)
                for glyph in page.glyphs:
                    letters[glyph.font][glyph.text] += 1
    except InputError:
        raise
    except PDFEncryptionError as error:
        raise InputError(f"{path} has a password. Save it again without one.") from error
    except (PSException, ValueError, TypeError, LookupError, AssertionError, RecursionError) as error:
        raise damaged(path, error) from error
    _require_usable_fonts(path, letters)
    pages = [
        [
            _Line(text, number, row.right - row.left, row.baseline, row.size)
            for row, text in zip(*page, strict=True)
            if text
        ]
        for number, page in enumerate(zip(rows, texts_of(rows), strict=True))
    ]
    heads = _running_heads(pages, heights)
    for line in sorted(heads, key=lambda line: line.page):
        left_out.add("running heads and page numbers", line.text)
    if not (lines := [line for page in pages for line in page if line not in heads]):
        raise InputError(f"{path} has no text layer, so it is probably scanned. Run OCR on it first.")
    if empty := [str(number) for number, page in enumerate(pages, start=1) if heads.issuperset(page)]:
        log.warning("%s: %d pages have no text, and may be scanned: %s", path, len(empty), ", ".join(empty[:20]))
    return _paragraphs(lines)


def _require_usable_fonts(path: Path, letters: dict[str, Counter[str]]) -> None:
    unknown = Counter[str]()
    for font, counts in letters.items():
        unlikely = sum(count for text, count in counts.items() if _UNLIKELY.search(text))
        is_misnamed = unlikely >= _FEWEST_JUDGED and unlikely > 0.6 * counts.total() and len(counts) > 5
        unknown[font] = unlikely if is_misnamed else counts["\ufffd"]
    if fonts := ", ".join(+unknown):
        if unknown.total() > _MOST_UNKNOWN * sum(counts.total() for counts in letters.values()):
            raise InputError(f"{path}: the font {fonts} does not say which letters it shows. Run OCR on it first.")
        log.warning(
            "%s: letters that the font %s does not name, and that are misread: %d", path, fonts, unknown.total()
        )


def _spacing(lines: list[_Line]) -> float:
    steps = sorted(step for above, below in pairwise(lines) if (step := above.bottom - below.bottom) > below.height / 2)
    return steps[len(steps) // 6] if steps else 0.0


def _running_heads(pages: list[list[_Line]], heights: list[float]) -> set[_Line]:
    """Lines at a page's edge that count the pages, or that stand apart from the text at one place of many pages."""
    everything = [line for lines in pages for line in lines]
    spacing, size = _spacing(everything), median([line.height for line in everything] or [0])
    heads: set[_Line] = set()
    groups: dict[tuple[str, int], list[_Line]] = defaultdict(list)
    for lines, height in zip(pages, heights, strict=True):
        for line in {choose(lines, key=lambda line: line.bottom) for choose in (min, max) if lines}:
            from_edge = min(line.bottom, height - line.bottom) / (height or 1)
            gap = min((abs(other.bottom - line.bottom) for other in lines if other is not line), default=height)
            is_small = line.height < 0.95 * size
            if from_edge > _EDGE or not (gap > _GAP_OF_A_HEAD * spacing or is_small):
                continue
            if number := _PAGE_NUMBER.fullmatch(line.text):
                offset = int(number[1]) - line.page if number[1].isdecimal() else None
                heads |= {line} if offset == 1 or is_small or from_edge < _MARGIN else set()
                groups["", offset or 0] += [line] * (_FEWEST_REPEATS - 1)  # two that count alike are proof enough
            elif is_small or not (
                line.height > 1.05 * size or ends_a_sentence(line.text) or _NUMBERED_HEADING.fullmatch(line.text)
            ):
                groups[re.sub(r"\d+", "0", line.text), round(line.bottom)].append(line)
    return heads | {line for group in groups.values() if len(group) >= _FEWEST_REPEATS for line in group}


def _paragraphs(lines: list[_Line]) -> Iterator[str]:
    words = words_of(line.text for line in lines)
    width, spacing = sorted(line.width for line in lines)[len(lines) * 9 // 10], _spacing(lines)
    held, widest = [lines[0].text], lines[0].width
    for above, below in pairwise(lines):
        is_apart = above.page == below.page and above.bottom - below.bottom > spacing + min(
            0.3 * spacing, 0.5 * above.height
        )
        is_resized = abs(above.height - below.height) > _CHANGE_OF_SIZE * above.height
        next_word = below.width * (len(below.text.split()[0]) + 1) / len(below.text)
        # Either it is far shorter than most lines, or it left room for twice the next word, and an indent.
        is_short = above.width < min(_FULL * width, width - next_word)
        is_short |= above.width + 2 * next_word + 4 * above.height < max(widest, below.width)
        if is_apart or is_resized or (is_short and (ends_a_sentence(above.text) or not below.text[0].islower())):
            yield join_wrapped(held, words)
            held, widest = [], 0.0
        widest = max(widest, below.width)
        held.append(below.text)
    yield join_wrapped(held, words)
