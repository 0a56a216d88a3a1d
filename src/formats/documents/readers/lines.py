"""A page's glyphs as lines of clusters, from left to right. A cluster is a letter with its marks, or a space."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from .glyphs import Glyph
from .raised import raised

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
# As shares of the font's size.
_GAP_OF_A_SPACE, _GAP_BESIDE_SPACES, _NEW_LINE, _REACH_OF_A_MARK = 0.1, 0.3, 0.7, 1.0


class Row(NamedTuple):
    clusters: list[str]
    left: float
    right: float
    baseline: float
    size: float


def rows_of(glyphs: list[Glyph]) -> list[Row]:
    """In the order in which the file draws them, which is the order of reading in all but elaborate layouts."""
    rows: list[list[Glyph]] = []
    for glyph in _with_their_marks([glyph for glyph in glyphs if glyph.text]):
        if not rows or abs(glyph.baseline - rows[-1][-1].baseline) > _NEW_LINE * max(glyph.size, rows[-1][-1].size):
            rows.append([])
        rows[-1].append(glyph)
    # Where spaces are drawn, a small gap is only kerning.
    draws_spaces = sum(glyph.text.isspace() for glyph in glyphs) > 0.05 * len(glyphs)
    return [
        _row(row, _GAP_BESIDE_SPACES if draws_spaces else _GAP_OF_A_SPACE)
        for row in rows
        if any(glyph.text.strip() for glyph in row)
    ]


def _with_their_marks(glyphs: list[Glyph]) -> list[Glyph]:
    """A mark's box says little of where its ink is, but a program draws all marks before their letters or after."""
    bases: list[Glyph] = []
    marks: list[tuple[Glyph, int]] = []  # each with the number of bases that were drawn before it
    for glyph in _without_echoes(glyphs):
        if glyph.is_mark:
            marks.append((glyph, len(bases)))
        else:
            bases.append(glyph)
    if not (marks and bases):
        return bases

    def distance(mark: Glyph, place: int) -> float:
        if not 0 <= place < len(bases) or not bases[place].text.strip():
            return 3 * _REACH_OF_A_MARK
        base = bases[place]
        aside = max(base.left - mark.left, mark.left - base.right, abs(base.baseline - mark.baseline) - base.size, 0)
        return min(aside / (base.size or 1), 3 * _REACH_OF_A_MARK)

    # A program that draws Arabic from the left has reversed it, marks and all. Strong evidence overrules that.
    moves = [after.left > before.left for before, after in pairwise(bases) if _RIGHT_TO_LEFT.match(after.text)]
    usual = 0 if 2 * sum(moves) > len(moves) else -1
    costs = {step: sum(distance(mark, before + step) for mark, before in marks) for step in (-1, 0)}
    step = usual if costs[usual] < costs[-1 - usual] + 1 + 0.2 * len(marks) else -1 - usual
    for mark, before in marks if step else marks[::-1]:
        place = before + (step if _RIGHT_TO_LEFT.match(mark.text) else -1)
        if distance(mark, place) > _REACH_OF_A_MARK:  # some draw a word's marks together
            near = range(max(before - 200, 0), min(before + 200, len(bases)))
            place = min(near, key=lambda place: distance(mark, place))
        base = bases[place]
        left, right = (mark.left, mark.right) if mark.right > mark.left else (base.left, base.right)
        bases[place] = base._replace(
            text=base.text + mark.text, left=min(left, base.left), right=max(right, base.right)
        )
    return bases


def _without_echoes(glyphs: list[Glyph]) -> Iterator[Glyph]:
    """Some maps give a mark's glyph the text of its whole cluster, which the letter's glyph has too."""
    for place, glyph in enumerate(glyphs):
        is_cluster = glyph.left == glyph.right and not glyph.is_mark and unicodedata.combining(glyph.text[-1])
        near = glyphs[max(place - 2, 0) : place + 3] if is_cluster else []
        if not any(other.text == glyph.text and other.right > other.left for other in near):
            yield glyph


def _row(drawn: list[Glyph], least_gap: float) -> Row:
    glyphs = _from_left_to_right(drawn)
    inked = [glyph for glyph in glyphs if glyph.text.strip()]
    baseline, size = median(glyph.baseline for glyph in inked), median(glyph.size for glyph in inked)
    gaps = [after.left - before.right for before, after in pairwise(glyphs)]
    # Letters that are all set apart are still one word.
    usual = min(max(sorted(gaps)[len(gaps) // 4], 0), _GAP_OF_A_SPACE * size) if len(gaps) > 3 else 0
    clusters: list[str] = []
    for glyph, gap in zip(glyphs, [0.0, *gaps], strict=True):
        is_raised = glyph.size < 0.85 * size and glyph.baseline - baseline > 0.2 * size and glyph.text in "0123456789"
        clusters += [" "] if gap - usual > least_gap * glyph.size else []
        clusters.append(raised(glyph.text, "") if is_raised else glyph.text)
    return Row(clusters, inked[0].left, inked[-1].right, baseline, size)


def _from_left_to_right(glyphs: list[Glyph]) -> list[Glyph]:
    """Arabic letters overlap, so those that were drawn in one go keep their order."""
    runs = [[glyphs[0]]]
    for before, after in pairwise(glyphs):
        goes_on = after.left > before.left - 0.1 * after.size and after.left < before.right + 0.15 * after.size
        if goes_on:
            runs[-1].append(after)
        else:
            runs.append([after])
    return [glyph for run in sorted(runs, key=lambda run: run[0].left + run[-1].right) for glyph in run]
