"""Each language's words for numbers, from the Unicode CLDR's rules for spelling them."""

from contextlib import suppress
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import regex
from babel import Locale, UnknownLocaleError
from unicode_rbnf import FormatPurpose, RbnfEngine

# Hamza, the feminine ending and the two spellings of "hundred" vary, and dialects write ت for ث.
_ARABIC_SPELLINGS = str.maketrans("أإآةىثذئ", "اااهيتدي")
_ARABIC_PREFIX = regex.compile(r"^(?:[وف]?(?:[بكف]?ال|لل|[بلف])|و)")
_ARABIC_ENDING = regex.compile(r"(?<=...)(?:ين|ون)(?:ي?ات)?$")
_ARABIC_DIALECTS = ("arz", "ary", "apc", "ajp", "acm", "aeb", "ars", "acq", "arq", "afb")
_ARABIC_UNITS = {
    1: "حد احد",
    2: "اتن تن ط",
    3: "تلات تلت تلط",
    4: "اربع ربع",
    5: "خمس",
    6: "س ست",
    7: "سبع",
    8: "تمان تمن",
    9: "تسع",
}
_SPOKEN_TEEN = "اشر اش عش اعش عشر"
_ARABIC_DUALS = "تنين جوج اتنتين اتنتان اتنا اتني اتنتي ساعتين دقيقتين يومين اسبوعين شهرين سنتين عامين قرنين مرتين"
# CLDR spells the standard language, in one case. These are the other cases, and the dialects' forms.
_MORE = {
    "ar": {
        **dict.fromkeys(_ARABIC_DUALS.split(), 2),
        **{
            "احد": 1,
            "احدي": 1,
            "حادي": 1,
            "تمان": 8,
            "ربعه": 4,
            "ربعا": 4,
            "تسعود": 9,
            "ميه": 100,
            "ميت": 100,
            "ميتين": 200,
            "الفين": 2000,
        },
        **{"الفي": 2000, "مليونين": 2_000_000, "مليوني": 2_000_000},
        **{
            stem + joint + ending: unit + 10 if ending != "ميه" else 100 * unit
            for unit, stems in _ARABIC_UNITS.items()
            for stem, joint, ending in product(stems.split(), ("", "ت", "ط"), [*_SPOKEN_TEEN.split(), "ميه"])
            if len(stem + joint) > 1 and (unit > 2 or ending != "ميه")
        },
    }
}
_MORE_LOOSE = {"ar": {"اول": 1, "نصف": 30, "ربع": 15}, "en": {"half": 30, "quarter": 15, "twice": 2}}
VAGUE = {word for words in _MORE_LOOSE.values() for word in words} | {"second", "التاني", "التانيه"}
_MORE_SCALES = {
    "ar": {"تلاف": 10**3, "ملايين": 10**6, "بليون": 10**9},
    "en": {"dozen": 12, "m": 10**6, "bn": 10**9, "lakh": 10**5, "crore": 10**7},
}
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")


class NumberWords(NamedTuple):
    cardinals: dict[str, int]  # without their spaces
    loose: dict[str, int]  # ordinals and the like, which often are no number in a translation
    scales: dict[str, int]  # such as "million"
    engine: RbnfEngine | None

    def has(self, word: str) -> bool:
        return any(form in self.cardinals or form in self.loose or form in self.scales for form in forms_of(word))

    def spellings(self, value: int) -> set[str]:
        """Each as one word, for languages that write it so."""
        return {"".join(words) for words in _spelt(self.engine, value, FormatPurpose.CARDINAL)}


def folded(word: str) -> str:
    word = word.casefold().replace("\xad", "")
    return word if word.isascii() else word.translate(_ARABIC_SPELLINGS).replace("مايه", "ميه").replace("مايت", "ميت")


@lru_cache(1 << 16)
def forms_of(word: str) -> tuple[str, ...]:
    """A folded word, then the same without Arabic's particles and endings."""
    if word.isascii():
        return (word,)
    bare = _ARABIC_PREFIX.sub("", word)
    stems = [word, word.removeprefix("و"), bare, *([f"ال{bare}"] if "ال" in word[:4] else [])]
    endings = ((stem, _ARABIC_ENDING.sub("ون", stem), stem.rstrip("اه"), f"{stem}ه") for stem in dict.fromkeys(stems))
    return tuple(dict.fromkeys(form for forms in endings for form in forms))


@cache
def number_words(language: str) -> NumberWords:
    """Empty for a language that CLDR has no rules for."""
    language = "ar" if language in _ARABIC_DIALECTS else language
    engine, cardinals, loose, scales = None, dict[str, int](), dict[str, int](), dict(_MORE_SCALES.get(language, {}))
    with suppress(ValueError):
        engine = RbnfEngine.for_language(language)
    for value in (*range(101), *range(200, 1000, 100), 2000):
        for purpose, known in ((FormatPurpose.CARDINAL, cardinals), (FormatPurpose.ORDINAL, loose)):
            for words in _spelt(engine, value, purpose):
                known.setdefault("".join(words), value)
                if value == 100 and known is cardinals:  # "one hundred"
                    known.setdefault(words[-1], value)
    with suppress(UnknownLocaleError, ValueError):
        for forms in (
            each for style in Locale.parse(language).compact_decimal_formats.values() for each in style.values()
        ):
            for size, form in forms.items():
                if word := _WORD.search(form.pattern):
                    scales.setdefault(folded(word[0]), int(size) // 10 ** max(form.pattern.count("0") - 1, 0))
    return NumberWords(_MORE.get(language, {}) | cardinals, loose | _MORE_LOOSE.get(language, {}), scales, engine)


def _spelt(engine: RbnfEngine | None, value: int, purpose: FormatPurpose) -> list[list[str]]:
    with suppress(Exception):  # the library has no one error for a number or a form that a language's rules lack
        texts = engine.format_number(value, purpose).text_by_ruleset.values() if engine else ()
        return [_WORD.findall(folded(text)) for text in texts]
    return []
