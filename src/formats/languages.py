"""What a language code implies, from the Unicode CLDR, and the form of text that the encoder is shown."""

import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache

import regex
from babel import Locale
from babel.core import get_global

from ..errors import InputError

_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
# A language, its subtags, then extensions such as -x-gulf (RFC 5646). Letter case means nothing in a code.
_LANGUAGE_CODE = regex.compile(
    r"[a-z]{2,3}(?:[-_](?P<subtag>[a-z0-9]{2,8}))*(?:[-_][a-z](?:[-_][a-z0-9]{1,8})++)?", regex.I | regex.A
)
_LETTER = regex.compile(r"\p{L}")
# Direction marks and other invisible characters, tatweel, and Arabic vowel signs.
_DECORATION = regex.compile(r"[\p{Cf}\u0640\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06ed]")
_COMPOSITE_SCRIPTS = {"Hans": ["Hani"], "Hant": ["Hani"], "Jpan": ["Hani", "Hira", "Kana"], "Kore": ["Hang", "Hani"]}


def is_language_code(code: object) -> bool:
    return isinstance(code, str) and _LANGUAGE_CODE.fullmatch(code) is not None


def is_known_language(code: str) -> bool:
    """False of `src` and `url`, which only have the form of a code."""
    return is_language_code(code) and english_name(code) != code


def require_language(code: object) -> None:
    if not is_language_code(code):
        raise InputError(f"{code!r} is no language code. Give a code such as ar, en or pt-BR.")


def require_language_pair(source: object, target: object) -> tuple[str, str]:
    require_language(source)
    require_language(target)
    if str(source).lower() == str(target).lower():
        raise InputError(f"Both languages are {source}. Give two codes, such as {source}-old and {source}-new.")
    return str(source), str(target)


@cache
def base_language(code: str) -> str:
    """`de` for `de-CH`, and for the three-letter `deu` and `ger`."""
    language = regex.split("[-_]", code.lower())[0]
    return get_global("language_aliases").get(language, language).partition("_")[0] if len(language) == 3 else language


def codes_for(wanted: Sequence[str], given: Collection[str]) -> list[str | None]:
    """A file's code for each language: the same in any spelling, or else the only one of that base language.

    >>> codes_for(["ar", "en", "fr"], ["en-US", "AR"])
    ['AR', 'en-US', None]
    """
    same = [[own for own in given if folded_code(own) == folded_code(code)] for code in wanted]
    free = [own for own in given if not any(own in found for found in same)]
    related = [[own for own in free if base_language(own) == base_language(code)] for code in wanted]
    found = [exact or near for exact, near in zip(same, related, strict=True)]
    if several := next((codes for codes in found if len(codes) > 1), None):
        raise InputError(f"The file has both {' and '.join(several)}. Name the one that you want as its language.")
    return [codes[0] if codes and found.count(codes) == 1 else None for codes in found]


def folded_code(code: str) -> str:
    return code.lower().replace("_", "-")


@cache
def english_name(code: str) -> str:
    return Locale("en").languages.get(base_language(code), code)


@cache
def script_pattern(code: str) -> regex.Pattern | None:
    """Matches a letter of the script that the code names, or else of the language's usual one. None if unknown."""
    parsed = _LANGUAGE_CODE.fullmatch(code)
    likely = get_global("likely_subtags").get(base_language(code), "").split("_")
    for script in [subtag.title() for subtag in [*(parsed.captures("subtag") if parsed else []), *likely[1:]]]:
        if len(script) == 4:
            with suppress(regex.error):
                return regex.compile("|".join(rf"\p{{Script={s}}}" for s in _COMPOSITE_SCRIPTS.get(script, [script])))
    return None


def looks_swapped(source_text: str, target_text: str, languages: tuple[str, str]) -> bool:
    """Whether each text has more of the other's script than of its own. False where the scripts are the same."""
    source, target = map(script_pattern, languages)
    if source is None or target is None or source.pattern == target.pattern:
        return False
    in_source, in_target = (len(source.findall(t)) - len(target.findall(t)) for t in (source_text, target_text))
    return in_source < 0 < in_target


def is_right_to_left(text: str) -> bool:
    return 2 * len(_RIGHT_TO_LEFT.findall(text)) > len(_LETTER.findall(text))


def normalise(text: str) -> str:
    """The text without what changes only its look: presentation forms, marks, tatweel and extra spaces."""
    return " ".join(_DECORATION.sub("", unicodedata.normalize("NFKC", text)).split())
