"""The faults of a sentence pair that need no model to see."""

import unicodedata
from collections.abc import Iterator

import regex

from ..formats.languages import base_language, normalise, script_pattern
from ..formats.sentence_pairs import sentence_key

UNTRANSLATED, WRONG_SCRIPT, DUPLICATE = "untranslated", "wrong script", "duplicate"
NUMBERS_DIFFER, NEGATION_DIFFERS = "numbers differ", "negation differs"

_LETTER, _WORD = regex.compile(r"\p{L}"), regex.compile(r"\p{L}+")
_NUMBER = regex.compile(r"\d+(?:[.,٫٬،'’]\d+|\s\d{3}(?!\d))*")
_MYRIADS = regex.compile("[万萬亿億만억]|lakh|crore|लाख|करोड़")
_AFTERNOON = regex.compile(r"\d\s?p\.?m\b|مساء|ظهر", regex.IGNORECASE)
_FEWEST_LETTERS, _LEAST_OF_OWN_SCRIPT, _MOST_COPIED = 4, 0.25, 0.9
# A longer sentence too often has a negation that its translation words otherwise.
_LONGEST_FOR_NEGATION = 12
_NEGATIONS = {
    "en": r"\b(not|no|never|cannot)\b|n['’]t\b",
    "ar": r"\b[وف]?(لا|لم|لن|ليس\w{0,2}|لست\w{0,2})\b",
    "de": r"\b(nicht|kein\w{0,2}|nie|niemals)\b",
    "fr": r"\bne\b|\bn['’]",
    "es": r"\b(no|nunca|jamás)\b",
    "ru": r"\b(не|нет)\b",
}
# Words that may stand for a negation, though they do not prove one.
_NEGATIVE_IN_SENSE = {
    "en": r"\b(non\w*|no\w+|nor|neither|without|only|un\w+|i[nml]\w{5,}|dis\w+|\w+less|still|yet|must|few|little|"
    r"hardly|rarely|lack\w*|fail\w*|refus\w+|prohibit\w+|forbid\w+|avoid\w*)\b",
    "ar": r"\b[وف]?([بل]?(غير|عدم|دون)|[يت]?منع|ممنوع\w?|[يمت]?حظو?ر|ما|مش|بلا|ألا|كلا|إلا|أبدا|قط|[يت]?رفض|ما?\w+ش)\b",
    "de": r"\b(un\w+|ohne|nichts|niemand\w*|nur|kaum|weder|nein|\w+los\w*|verbot\w*)\b",
    "fr": r"\b(pas|non|sans|rien|jamais|aucun\w*|nul\w*|guère|point|i[nm]\w+)\b",
    "es": r"\b(sin|nada|nadie|ni|ning\w+|tampoco|i[nm]\w+|prohib\w+)\b",
    "ru": r"\b(не\w+|ни\w*|бе[зс]\w*|запрещ\w+)\b",
}


class PairRules:
    """It remembers a digest of each pair that it has seen, to know duplicates."""

    def __init__(self, languages: tuple[str, str]) -> None:
        self._scripts = [script_pattern(code) if base_language(code) != "und" else None for code in languages]
        self._languages = [base_language(code) for code in languages]
        self._seen: set[int] = set()

    def of_form(self, source: str, target: str) -> list[str]:
        """Faults after which there is no need to ask a model."""
        faults = []
        if is_copy(source, target):
            faults.append(UNTRANSLATED)
        elif any(map(_is_in_another_script, (source, target), self._scripts)):
            faults.append(WRONG_SCRIPT)
        digest = hash((sentence_key(source), sentence_key(target)))
        faults += [DUPLICATE] if digest in self._seen else []
        self._seen.add(digest)
        return faults

    def of_content(self, source: str, target: str) -> Iterator[str]:
        """Faults of a pair that may otherwise be a good translation."""
        if numbers_differ(source, target):
            yield NUMBERS_DIFFER
        if self._negation_differs(source, target):
            yield NEGATION_DIFFERS

    def _negation_differs(self, source: str, target: str) -> bool:
        texts = [normalise(text).lower() for text in (source, target)]
        if set(self._languages) - _NEGATIONS.keys() or min(len(text.split()) for text in texts) > _LONGEST_FOR_NEGATION:
            return False
        if any(regex.search("[?؟]", text) for text in texts):  # "isn't it?" denies nothing
            return False
        denies, may_deny = (
            [bool(regex.search(patterns[code], text)) for code, text in zip(self._languages, texts, strict=True)]
            for patterns in (_NEGATIONS, _NEGATIVE_IN_SENSE)
        )
        return denies[0] != denies[1] and not may_deny[denies.index(False)]


def is_copy(source: str, target: str) -> bool:
    words = [_WORD.findall(normalise(text).casefold()) for text in (source, target)]
    if sum(map(len, words[0])) < _FEWEST_LETTERS:
        return False
    shared = set(words[0]) & set(words[1])
    return all(sum(word in shared for word in side) >= _MOST_COPIED * max(len(side), 1) for side in words)


def _is_in_another_script(text: str, script: regex.Pattern | None) -> bool:
    letters = len(_LETTER.findall(text))
    return (
        script is not None and letters >= _FEWEST_LETTERS and len(script.findall(text)) < _LEAST_OF_OWN_SCRIPT * letters
    )


def numbers_differ(source: str, target: str) -> bool:
    """Each side has a number that the other lacks, or one lacks a number that nobody would spell out.

    >>> numbers_differ("٥٠٠ دينار", "500 dinars"), numbers_differ("٥٠٠ دينار", "900 dinars")
    (False, True)
    """
    numbers = [[_digits_of(found) for found in _NUMBER.findall(normalise(text))] for text in (source, target)]
    if any(map(_AFTERNOON.search, (source, target))):
        numbers = [[[_on_a_clock_face(number[0]), *number[1:]] for number in side] for side in numbers]
    least_scale = 0 if _MYRIADS.search(source + target) else 1
    unmatched = [
        [number for number in own if not _is_among(number, other, least_scale)]
        for own, other in (numbers, numbers[::-1])
    ]
    if all(unmatched):
        return True
    return not all(numbers) and any(len("".join(number).strip("0")) > 2 for side in unmatched for number in side)


def _digits_of(number: str) -> list[str]:
    """Its groups of digits, in ASCII."""
    return ["".join(str(unicodedata.decimal(digit)) for digit in group) for group in regex.findall(r"\d+", number)]


def _on_a_clock_face(hour: str) -> str:
    return str(int(hour) - 12) if len(hour) == 2 and "12" < hour <= "24" else hour


def _is_among(number: list[str], others: list[list[str]], least_scale: int) -> bool:
    """Languages differ in separators, in the order of a date, and in words such as "million"."""
    groups = {group.lstrip("0") for other in others for group in other}
    if all(group.lstrip("0") in groups or not group.strip("0") for group in number) and groups:
        return True
    digits = "".join(number).lstrip("0")
    for other in ("".join(each).lstrip("0") for each in others):
        zeros = abs(len(digits) - len(other))
        if digits.rstrip("0") == other.rstrip("0") and (zeros == 0 or zeros > least_scale):
            return True
    return False
