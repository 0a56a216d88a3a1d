"""The numbers of two texts, compared by value, in any digits or in words."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

import regex

from ..formats.languages import base_language, normalise
from .number_words import VAGUE, NumberWords, folded, forms_of, number_words

_TOKEN = regex.compile(
    r"\d{1,3}(?:\s\d{3}(?!\d))+(?:[.,]\d+)?|\d++(?:[.,٫٬،'’]\d++)*"
    r"|\p{Han}|\p{L}[\p{L}\p{M}]*|[,.;:،؛()]"
)
_RAISED = regex.compile("(?<=[⁰¹²³⁴⁵⁶⁷⁸⁹])(?![⁰¹²³⁴⁵⁶⁷⁸⁹])|(?<=[0-9])(?=[⁰¹²³⁴⁵⁶⁷⁸⁹½¼¾])")
_TIME_OF_DAY = regex.compile(
    r"\d\s?[:h]\s?\d\d|\d\s?[ap]\.?\s?m\b|o['’]clock|\buhr\b|\bheures?\b|ساع[ةه]|مساء|ظهر", regex.I
)
_NEGATIVE = regex.compile(r"(?<=[^\d\s][\s(])[-−]\d")
_MAY_BE_NEGATIVE = regex.compile(
    r"[-−–—]|\b(minus|below|negative|moins|unter|menos|bajo|минус)\b|سالب|ناقص|تحت|零下|负", regex.I
)
_ARABIC_LETTER = regex.compile(r"\p{Arabic}")
_LINKING_WORDS = ("and", "و", "et", "und", "y", "e")
_MOST_COMPARED = 200


@dataclass
class _Number:
    values: set[Decimal]  # 1,500 has two
    unscaled: set[Decimal]  # the 2 of "2 million", since "2 to 3 million" says it once
    is_scaled: bool
    is_spelt: bool
    is_sure: bool = True  # "one", "half" and the hundred of "per cent" are often no numbers in a translation
    is_ordinal: bool = False

    def equals(self, other: "_Number") -> bool:
        if self.values & other.values:
            return True
        return any(not one.is_scaled and one.values & two.unscaled for one, two in ((self, other), (other, self)))


def numbers_differ(source: str, target: str, languages: tuple[str, str]) -> bool:
    """Each side has a number that the other lacks, or one lacks a number that nobody would leave out.

    >>> [numbers_differ("خمسمائة دينار", f"{n} dinars", ("ar", "en")) for n in ("500", "900", "five hundred")]
    [False, True, False]
    """
    texts = [normalise(_RAISED.sub(" ", text)) for text in (source, target)]
    # Where a table does not name its languages, the script is all that there is to go by.
    codes = [
        base_language(code) if base_language(code) != "und" else "ar" if _ARABIC_LETTER.search(text) else "en"
        for code, text in zip(languages, texts, strict=True)
    ]
    words = [number_words(code) for code in codes]
    if any(_NEGATIVE.search(own) and not _MAY_BE_NEGATIVE.search(other) for own, other in (texts, texts[::-1])):
        return True
    is_time = any(map(_TIME_OF_DAY.search, texts))
    found = [list(_numbers(*side, is_time))[:_MOST_COMPARED] for side in zip(texts, words, strict=True)]
    left = _unmatched(*found)
    left = [
        [each for each in left[side] if not _is_spelt_in(each, texts[1 - side], words[1 - side])] for side in (0, 1)
    ]
    new = [[each for each in left[side] if not any(map(each.equals, found[1 - side]))] for side in (0, 1)]
    for side in (0, 1):
        written = [each for each in new[side] if not each.is_spelt]
        others = [each for each in left[1 - side] if each.is_sure]
        if (written and others) or all(
            any(each.is_sure and not each.is_ordinal and min(each.values) > 2 for each in some) for some in new
        ):
            return True
        if not any(each.is_sure for each in found[1 - side]) and any(
            len(min(each.values).normalize().as_tuple().digits) > 2 for each in written
        ):
            return True
    return False


def _unmatched(source: Sequence[_Number], target: Sequence[_Number]) -> list[list[_Number]]:
    """Each number answers for one of the other side. Those in digits are matched first."""
    waiting, alone = sorted(target, key=lambda number: number.is_spelt), []
    for number in sorted(source, key=lambda number: number.is_spelt):
        if (place := next((at for at, other in enumerate(waiting) if number.equals(other)), None)) is None:
            alone.append(number)
        else:
            del waiting[place]
    return [alone, waiting]


def _is_spelt_in(number: _Number, text: str, words: NumberWords) -> bool:
    """German and Chinese write a long number as one word."""
    whole = [int(value) for value in number.values if 100 < value < 10**12 and value == int(value)]
    spellings = [spelling for value in whole for spelling in words.spellings(value)]
    squeezed = regex.sub(r"\P{L}", "", folded(text)) if spellings else ""
    return any(spelling in squeezed for spelling in spellings)


def _numbers(text: str, words: NumberWords, is_time: bool) -> Iterator[_Number]:
    tokens = [folded(token) for token in _TOKEN.findall(text)]
    place = 0
    while place < len(tokens):
        if not tokens[place][0].isdecimal():
            number, place = _spelt_from(place, tokens, words) if words.has(tokens[place]) else (None, place + 1)
            yield from [number] if number else []
            continue
        written, place, scale = tokens[place], place + 1, 1
        while scale < 10**15 and (factor := _meaning(tokens[place : place + 1], words.scales)):
            place, scale = place + 1, scale * factor
        for values in _readings(written):
            values |= {value - 12 for value in values if is_time and 12 < value <= 24}
            short_years = {value % 100 for value in values if len(written) == 4 and 1000 < value < 2100}
            # The minutes of 3:00 may go unsaid.
            yield _Number(
                {value * scale for value in values}, values | short_years, scale > 1, is_time and values == {0}
            )


def _meaning(tokens: Sequence[str], known: dict[str, int]) -> int | None:
    return next((known[form] for form in forms_of("".join(tokens)) if form in known), None) if tokens else None


def _spelt_from(first: int, tokens: Sequence[str], words: NumberWords) -> tuple[_Number | None, int]:
    """The number in words that begins at this token, if one does, and the place after it."""
    place, total, group, parts, is_sure = first, 0, 0, set[Decimal](), True
    while place < min(len(tokens), first + 30):
        # "Quatre-vingt-dix" is no sum of its words, so the longest that the language has comes first.
        phrases = [tokens[place : place + count] for count in (4, 3, 2, 1)]
        meanings = ((_meaning(each, known), len(each)) for each in phrases for known in (words.cardinals, words.loose))
        is_known = any(_meaning(phrases[-1], known) is not None for known in (words.cardinals, words.loose))
        value, length = next(each for each in meanings if each[0] is not None) if is_known else (None, 1)
        if value is None and (len(tokens[place]) > 2 or parts) and (scale := _meaning(phrases[-1], words.scales)):
            if total and group and total < 1000 * scale:  # "two million and three million" are two numbers
                place, group = place - 1, 0
                break
            total, group, is_sure = total + (group or 1) * scale, 0, is_sure and bool(group)
        elif value == 100 and 0 < group < 20:
            group *= value
        elif value is not None and (not parts or _goes_on(group, value)):
            group += value
            is_sure &= tokens[place] not in VAGUE
        elif not (parts and tokens[place] in _LINKING_WORDS):
            break
        parts.add(Decimal(group))
        place += length
    if not parts:
        return None, first + 1
    whole, is_ordinal = Decimal(total + group), _meaning(tokens[first : first + 1], words.cardinals) is None
    return _Number(
        {whole}, {whole} | parts - {0}, total > 0, True, is_sure and whole not in (0, 1, 100), is_ordinal
    ), place


def _goes_on(group: int, value: int) -> bool:
    """Whether a word fills a place that the number so far has free, as in "twenty-five" and "five and twenty"."""
    return (
        value > 0
        and all(not (group // size % 10 and value // size % 10) for size in (1, 10, 100))
        and not 10 <= group % 100 < 20
    )


def _readings(written: str) -> list[set[Decimal]]:
    """The values that it may have. A date or a list is several numbers."""
    groups = [
        "".join(str(unicodedata.decimal(digit)) for digit in group) for group in regex.findall(r"\d{1,30}", written)
    ]
    values = set()
    if len(groups[-1]) == 3 and _are_thousands(groups) and "٫" not in written:
        values.add(Decimal("".join(groups)))
    if len(groups) == 1 or (_are_thousands(groups[:-1]) and not regex.search(r"[\s'’]\d+$", written)):
        values.add(Decimal(groups[0] if len(groups) == 1 else f"{''.join(groups[:-1])}.{groups[-1]}"))
    return [values] if values else [{Decimal(group)} for group in groups]


def _are_thousands(groups: Sequence[str]) -> bool:
    """India groups all but the last three digits in twos."""
    return len(groups) == 1 or (len(groups[-1]) == 3 and all(len(group) in (2, 3) for group in groups[1:]))
