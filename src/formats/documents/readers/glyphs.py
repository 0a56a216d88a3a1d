"""A line of a PDF as text. The file holds glyphs where they stand, so Arabic and Hebrew come in reverse."""

import unicodedata
from itertools import pairwise
from typing import NamedTuple

import regex

from ...languages import is_right_to_left

_GAP_OF_A_SPACE = 0.17  # of the font's size
_PRESENTATION_FORM = regex.compile("[\ufb00-\ufdff\ufe70-\ufefc]")
# Over a line's directions: L and R are letters, N digits, S what may stand inside a number, and a space all else.
_KEEPS_ITS_ORDER = regex.compile(r"L(?:[LNS ]*[LN])?|N(?:S?N)*")
_TAKES_THE_REVERSE_ORDER = regex.compile(r"R(?:[RNS ]*R)?")
_MIRRORED = str.maketrans("()[]{}«»", ")(][}{»«")


class Glyph(NamedTuple):
    text: str  # several letters, for a ligature
    left: float
    right: float
    baseline: float
    size: float


def text_of_line(glyphs: list[Glyph], page_is_right_to_left: bool) -> str:
    clusters = _from_left_to_right([glyph for glyph in glyphs if glyph.text.strip() or glyph.right > glyph.left])
    directions = "".join(map(_direction, clusters))
    if (page_is_right_to_left and "R" in directions) or is_right_to_left("".join(clusters)):
        text = _with_facing_brackets("".join(_reversed(clusters, directions)))
    else:
        for run in _TAKES_THE_REVERSE_ORDER.finditer(directions):
            clusters[run.start() : run.end()] = _reversed(clusters[run.start() : run.end()], run[0])
        text = "".join(clusters)
    return " ".join(_PRESENTATION_FORM.sub(lambda form: unicodedata.normalize("NFKC", form[0]), text).split())


def _from_left_to_right(glyphs: list[Glyph]) -> list[str]:
    """Each glyph with the marks that stand over it, and a space wherever there is a gap."""
    is_mark = [bool(glyph.text) and all(map(unicodedata.combining, glyph.text)) for glyph in glyphs]
    bases = sorted((glyph for glyph, mark in zip(glyphs, is_mark, strict=True) if not mark), key=_middle)
    texts = [glyph.text for glyph in bases]
    for mark in (glyph for glyph, mark in zip(glyphs, is_mark, strict=True) if mark and bases):
        texts[min(range(len(bases)), key=lambda place: abs(_middle(bases[place]) - _middle(mark)))] += mark.text
    clusters = texts[:1]
    for (before, after), text in zip(pairwise(bases), texts[1:], strict=True):
        clusters += [" ", text] if after.left - before.right > _GAP_OF_A_SPACE * after.size else [text]
    return clusters


def _middle(glyph: Glyph) -> float:
    return (glyph.left + glyph.right) / 2


def _direction(cluster: str) -> str:
    kind = unicodedata.bidirectional(cluster[:1] or " ")
    return {"L": "L", "R": "R", "AL": "R", "EN": "N", "AN": "N", "CS": "S", "ES": "S"}.get(kind, " ")


def _reversed(clusters: list[str], directions: str) -> list[str]:
    """Numbers and Latin words read from left to right even here."""
    turned = list(clusters)
    for run in _KEEPS_ITS_ORDER.finditer(directions):
        turned[run.start() : run.end()] = turned[run.start() : run.end()][::-1]
    return turned[::-1]


def _with_facing_brackets(text: str) -> str:
    """Some programs name a mirrored bracket by its shape, and others by its meaning."""
    right, wrong = (
        len(regex.findall(rf"(^|\s)[{opening}]\w|\w[{closing}](\W|$)", text))
        for opening, closing in ((r"(\[{«", r")\]}»"), (r")\]}»", r"(\[{«"))
    )
    return text.translate(_MIRRORED) if wrong > right else text
