"""The faults of a sentence pair that need no model to see."""

from collections.abc import Iterator

import regex

from ..formats.documents.sentence_pairs import sentence_key
from ..formats.languages import base_language, normalise, script_pattern
from .numbers import numbers_differ

NOT_A_TRANSLATION, NO_SENTENCE = "not a translation", "no sentence"
UNTRANSLATED, WRONG_SCRIPT, DUPLICATE = "untranslated", "wrong script", "duplicate"
NUMBERS_DIFFER, NEGATION_DIFFERS = "numbers differ", "negation differs"

_LETTER, _WORD = regex.compile(r"\p{L}"), regex.compile(r"\p{L}+")
_NUMBER = regex.compile(r"(?:(?<=[^\d\s]\s)[-−])?\d+(?:[.,:/٫٬-]\d+)*")
_PAGE_NUMBER = regex.compile(
    r"\W*(?:page|pg?|seite|s|página|pagina|стр(?:аница)?|(?:ال)?صفحة|ص|第)\W*\d+\W*(?:(?:of|von|sur|de|di|из|من)\W*)?\d*\W*页?",
    regex.IGNORECASE,
)
_MENU_BAR, _FEWEST_IN_A_MENU = regex.compile(r"\s[|•·›»>]\s|\|"), 3
_FEWEST_LETTERS, _LEAST_OF_OWN_SCRIPT, _MOST_COPIED = 4, 0.25, 0.9
# A longer sentence too often has a negation that its translation words otherwise.
_LONGEST_FOR_NEGATION = 12
_NEGATIONS = {
    "en": r"\b(not|no(?!\.? ?\d|\. [a-z]\d)|never|cannot)\b|n['’]t\b",
    "ar": r"\b(ف?لا|[وف]?(لم|لن|ليس\w{0,2}|لست\w{0,2}))\b",
    "de": r"\b(nicht|kein\w{0,2}|nie|niemals)\b",
    "fr": r"\bne\b|\bn['’]",
    "es": r"\b(no(?!\. ?\d)|nunca|jamás)\b",
    "ru": r"\b(не|нет)\b",
}
# Words that may stand for a negation, though they do not prove one.
_NEGATIVE_IN_SENSE = {
    "en": r"\b(non\w*|no\w+|nor|neither|without|only|un\w+|i[nml]\w{5,}|dis\w+|\w+less|still|yet|must|few|little|"
    r"hardly|rarely|lack\w*|fail\w*|refus\w+|prohibit\w+|forbid\w+|avoid\w*)\b",
    "ar": r"\b[وف]?([بل]?(غير|عدم|دون)|[يت]?منع|ممنوع\w?|[يمت]?حظو?ر|ما|ماكا\w+|مش|"
    r"بلا|ألا|كلا|إلا|أبدا|قط|[يت]?رفض|م\w+ش[يى]?|ماشي|مو|مب|ولا|والو|حتى|حتا|بدون|بلاش)\b",
    "de": r"\b(un\w+|ohne|nichts|niemand\w*|nur|kaum|weder|nein|\w+los\w*|verbot\w*)\b",
    "fr": r"\b(pas|non|sans|rien|jamais|aucun\w*|nul\w*|guère|point|i[nm]\w+)\b",
    "es": r"\b(sin|nada|nadie|ni|ning\w+|tampoco|i[nm]\w+|prohib\w+)\b",
    "ru": r"\b(не\w+|ни\w*|бе[зс]\w*|запрещ\w+)\b",
}


class PairRules:
    """It remembers a digest of each pair that it has seen, to know duplicates."""

    def __init__(self, languages: tuple[str, str]) -> None:
        self._scripts = [script_pattern(code) if base_language(code) != "und" else None for code in languages]
        self._languages = base_language(languages[0]), base_language(languages[1])
        self._seen: set[int] = set()

    def of_form(self, source: str, target: str) -> list[str]:
        """Faults after which there is no need to ask a model."""
        faults, source, target = [], normalise(source), normalise(target)
        if not (source and target):
            return [NOT_A_TRANSLATION]
        if _is_furniture(source) and _is_furniture(target):
            faults.append(NO_SENTENCE)
        elif is_copy(source, target):
            faults.append(UNTRANSLATED)
        elif any(map(_is_in_another_script, (source, target), self._scripts)):
            faults.append(WRONG_SCRIPT)
        digest = hash((_key_of(source), _key_of(target)))
        faults += [DUPLICATE] if digest in self._seen else []
        self._seen.add(digest)
        return faults

    def of_content(self, source: str, target: str) -> Iterator[str]:
        """Faults of a pair that may otherwise be a good translation."""
        if numbers_differ(source, target, self._languages):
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


def _key_of(text: str) -> tuple[int, tuple[str, ...]]:
    """Case and punctuation do not count, except inside a number: 1.5 is not 15, and -4 is not 4."""
    return sentence_key(text), tuple(_NUMBER.findall(text))


def _is_furniture(text: str) -> bool:
    """What a page has beside its text: a number, a row of stars or a menu."""
    items = _MENU_BAR.split(text.strip(" |"))
    is_menu = len(items) >= _FEWEST_IN_A_MENU and all(len(item.split()) <= 3 for item in items)
    return is_menu or not _LETTER.search(text) or _PAGE_NUMBER.fullmatch(text) is not None
