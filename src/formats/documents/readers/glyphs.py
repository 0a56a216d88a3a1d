"""The glyphs of a PDF's pages, in the order in which they are drawn, each with the text that it stands for."""

import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pdfminer.pdfdevice import PDFTextDevice
from pdfminer.pdffont import PDFFont, PDFUnicodeNotDefined
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdftypes import resolve1
from pdfminer.utils import Matrix, apply_matrix_pt, decode_text, mult_matrix

from ....errors import InputError

MAX_PAGES = 10_000
_PRESENTATION_FORM = re.compile("[\ufb00-\ufdef\ufe70-\ufefc]")


class Glyph(NamedTuple):
    text: str  # several letters, for a ligature
    left: float
    right: float
    baseline: float
    size: float
    font: str

    @property
    def is_mark(self) -> bool:
        return all(map(unicodedata.combining, self.text))


class Page(NamedTuple):
    glyphs: list[Glyph]
    height: float
    clipped: str  # what is drawn, and cut off


def read_pages(path: Path) -> Iterator[Page]:
    resources = PDFResourceManager()
    with path.open("rb") as stream:
        pages = list(islice(PDFPage.get_pages(stream), MAX_PAGES + 1))
        if len(pages) > MAX_PAGES:
            raise InputError(f"{path}: past the limit of {MAX_PAGES:,} pages. Align it in parts.")
        for page in pages:
            device = _Glyphs(resources)
            _Clipping(resources, device).process_page(page)
            left, bottom, right, top = page.mediabox
            yield Page(device.glyphs, abs(right - left if page.rotate % 180 else top - bottom), device.clipped)


class _Clipping(PDFPageInterpreter):
    """Follows the heights between which anything shows. A browser draws a line at a page's break on both pages."""

    device: "_Glyphs"

    def do_q(self) -> None:
        super().do_q()
        self.device.clips.append(self.device.clips[-1])

    def do_Q(self) -> None:
        super().do_Q()
        self.device.clips[1:] = self.device.clips[1:-1]

    def do_W(self) -> None:
        points = [part[at : at + 2] for part in self.curpath for at in range(1, len(part) - 1, 2)]
        heights = [apply_matrix_pt(self.ctm, point)[1] for point in points]  # type: ignore[arg-type]
        low, high = self.device.clips[-1]
        self.device.clips[-1] = max(low, min(heights, default=low)), min(high, max(heights, default=high))

    do_W_a = do_W

    def render_contents(self, *arguments: Any, **settings: Any) -> None:
        """A form's clip ends with the form."""
        outer = list(self.device.clips)
        super().render_contents(*arguments, **settings)
        self.device.clips = outer


class _Glyphs(PDFTextDevice):
    """A font's map gives each glyph one text. Where that is wrong, the file gives the right one as ActualText."""

    def __init__(self, resources: PDFResourceManager) -> None:
        super().__init__(resources)
        self.glyphs: list[Glyph] = []
        self.clips = [(-math.inf, math.inf)]
        self.clipped = ""
        self._open_tags: list[tuple[str | None, int]] = []  # the ActualText of each, and its first glyph

    def begin_tag(self, tag: Any, props: Any = None) -> None:
        actual = resolve1(props.get("ActualText")) if isinstance(props, dict) else None
        self._open_tags.append((decode_text(actual) if isinstance(actual, bytes) else None, len(self.glyphs)))

    def end_tag(self) -> None:
        actual, first = self._open_tags.pop() if self._open_tags else (None, 0)
        if actual is not None and (drawn := self.glyphs[first:]):
            spacing = [glyph for glyph in drawn if glyph.right > glyph.left] or drawn
            left, right = min(glyph.left for glyph in spacing), max(glyph.right for glyph in spacing)
            self.glyphs[first:] = (
                [spacing[0]._replace(text=_in_plain_letters(actual), left=left, right=right)] if actual else []
            )

    def render_char(
        self, matrix: Matrix, font: PDFFont, fontsize: float, scaling: float, rise: float, cid: int, *colours: Any
    ) -> float:
        try:
            text = font.to_unichr(cid).replace("\0", "\ufffd")
        except PDFUnicodeNotDefined:
            text = "\ufffd"
        advance = font.char_width(cid) * fontsize * scaling
        a, _, c, d, x, y = mult_matrix((1, 0, 0, 1, 0, rise), matrix)
        name = str(getattr(font, "fontname", "")).rpartition("+")[2]
        size = abs(fontsize) * (c * c + d * d) ** 0.5
        left, right = sorted((x, x + a * advance))
        if self.clips[-1][0] - 0.1 * size <= y <= self.clips[-1][1]:
            self.glyphs.append(Glyph(_in_plain_letters(text), left, right, y, size, name))
        else:
            self.clipped += text
        return advance


def _in_plain_letters(text: str) -> str:
    """A vowel mark's own presentation form stands on a space or a tatweel, which is no part of the text."""
    return _PRESENTATION_FORM.sub(lambda form: unicodedata.normalize("NFKC", form[0]).lstrip(" \u0640"), text)
