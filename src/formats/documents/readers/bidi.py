"""From the order in which a PDF shows its letters back to the order in which they were typed.

This undoes Unicode's bidirectional algorithm (UAX #9). Where two texts would look alike, a number that stands to the
right of a Latin word is taken to belong to it, as in COVID-19.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import regex

from ...languages import is_right_to_left
from .lines import Row

# L, R and A are Latin, Hebrew and Arabic letters. E and N are European and Arabic digits. In numbers, s is a sign, c a
# separator and t a unit such as %. b is a bracket, and a space is all else.
_CLASSES = {"L": "L", "R": "R", "AL": "A", "EN": "E", "AN": "N", "ES": "s", "CS": "c", "ET": "t"}
_LATIN_RUN = r"(?:(?<!E)E(?:c?E)*+)?L(?:[^RAN]*[LE])?(?:(?<=E)t+)?"  # with the digits of 5G
_NUMBER = regex.compile(r"t*E(?:[sc]?E)*t*|N(?:c?N)*")
_NUMBER_AFTER_ARABIC = regex.compile(r"[EN](?:c?[EN])*")  # there a hyphen joins no two numbers
_RIGHT_TO_LEFT_RUN = regex.compile(r"[RA](?:[^L]*[RA])?")
_PAIRS = ("()", "[]", "{}", "«»", "‹›", "<>", "≤≥")
_PAIR_OF = {sign: pair for pair in _PAIRS for sign in pair}
_STOP_ON_THE_LEFT = regex.compile(r"[.,!?:;]\W*\p{L}")


class _Piece(NamedTuple):
    text: str
    runs_leftward: bool


def texts_of(pages: Sequence[Sequence[Row]]) -> list[list[str]]:
    """Each row's text."""
    ordered = []
    for rows in pages:
        after_arabic, lines = True, []
        for row, is_leftward in zip(rows, _directions(rows), strict=True):
            lines.append((_from_the_right if is_leftward else _from_the_left)(row.clusters, after_arabic))
            after_arabic = not regex.search(r"\p{Sentence_Terminal}\W*$", "".join(piece.text for piece in lines[-1]))
        ordered.append(lines)
    turned = _turned_brackets([line for lines in ordered for line in lines])
    return [[" ".join("".join(_facing(each, turned) for each in line).split()) for line in lines] for lines in ordered]


def _directions(rows: Sequence[Row]) -> list[bool]:
    """Whether each row runs from the right. In an Arabic paragraph, even one with no Arabic letter does."""
    texts = ["".join(row.clusters).strip() for row in rows]
    by_letters = [is_right_to_left(text) for text in texts]
    if not any(by_letters):
        return by_letters
    margin = max(row.right for row, is_arabic in zip(rows, by_letters, strict=True) if is_arabic)
    left, is_mostly = min(row.left for row in rows), is_right_to_left("".join(texts))
    directions = []
    for row, text, is_arabic in zip(rows, texts, by_letters, strict=True):
        at_the_right, at_the_left = abs(margin - row.right) < row.size, row.left - left < row.size
        classes = _classes_of(text)
        has_no_latin_end = "L" not in classes or "A" in classes or "R" in classes
        is_arabic |= (at_the_right and not at_the_left) or _STOP_ON_THE_LEFT.match(text) is not None
        directions.append(is_arabic or (is_mostly and has_no_latin_end and (at_the_right or "L" not in classes)))
    return directions


def _classes_of(clusters: Sequence[str]) -> str:
    def class_of(cluster: str) -> str:
        kinds = [_CLASSES[kind] for kind in map(unicodedata.bidirectional, cluster) if kind in _CLASSES]
        return kinds[0] if kinds else "b" if cluster in _PAIR_OF else " "

    return "".join(map(class_of, clusters))


def _from_the_right(clusters: Sequence[str], after_arabic: bool) -> list[_Piece]:
    classes = _classes_of(clusters)
    kept = [_with_its_bracket(run.span(), clusters) for run in regex.finditer(_LATIN_RUN, classes)]
    rest = list(classes)
    for begins, ends in kept:
        rest[begins:ends] = "L" * (ends - begins)
    # A number's form depends on the letter before it, which stands to its right.
    for stretch in regex.finditer(r"[^LRA]+(?P<letter>.?)", masked := "".join(rest)):
        pattern = (
            _NUMBER_AFTER_ARABIC if stretch["letter"] == "A" or (after_arabic and not stretch["letter"]) else _NUMBER
        )
        kept += [number.span() for number in pattern.finditer(masked, *stretch.span())]
    pieces = [_Piece(cluster, True) for cluster in clusters]
    for begins, ends in kept:
        pieces[begins:ends] = [_Piece(cluster, False) for cluster in reversed(clusters[begins:ends])]
    return pieces[::-1]


def _with_its_bracket(span: tuple[int, int], clusters: Sequence[str]) -> tuple[int, int]:
    """In "Python (IDE)" the last bracket runs with the Latin words, as its partner does."""
    begins, ends = span
    if ends < len(clusters) and (pair := _PAIR_OF.get(clusters[ends])) in _PAIRS[:3]:
        ends += sum(cluster in pair for cluster in clusters[begins:ends]) % 2
    return begins, ends


def _from_the_left(clusters: Sequence[str], after_arabic: bool) -> list[_Piece]:
    pieces = [_Piece(cluster, False) for cluster in clusters]
    for run in _RIGHT_TO_LEFT_RUN.finditer(_classes_of(clusters)):
        pieces[run.start() : run.end()] = _from_the_right(clusters[run.start() : run.end()], True)
    return pieces


def _turned_brackets(lines: Sequence[Sequence[_Piece]]) -> set[_Piece]:
    """Some programs name a mirrored bracket by its shape, and others by its meaning. A whole file shows which.

    An opening bracket comes before its partner, and has a space before it.
    """
    votes = Counter[_Piece]()
    for line in lines:
        seen = set()
        for place, piece in enumerate(line):
            if (pair := _PAIR_OF.get(piece.text, "<>")) not in ("<>", "≤≥"):
                before, after = (
                    "".join(each.text for each in line[max(at, 0) : at + 1]) for at in (place - 1, place + 1)
                )
                opens = 2 * (after[:1].isalnum() - before[:1].isalnum()) or (-1 if pair in seen else 1)
                votes[_Piece(pair, piece.runs_leftward)] += -opens if piece.text == pair[0] else opens
                seen.add(pair)
    by_shape = sum(count for kind, count in votes.items() if kind.runs_leftward) > 0
    turned = {
        kind for kind, count in votes.items() if count > 0 and (kind.runs_leftward or (kind.text == "()" and count > 4))
    }
    return turned | {_Piece(pair, True) for pair in _PAIRS if by_shape and _Piece(pair, True) not in votes}


def _facing(piece: _Piece, turned: set[_Piece]) -> str:
    pair = _PAIR_OF.get(piece.text)
    return pair.replace(piece.text, "") if pair and _Piece(pair, piece.runs_leftward) in turned else piece.text
