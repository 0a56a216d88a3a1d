"""Superscripts and subscripts in plain text, where 10⁶ must not become 106."""

import regex

_RAISED, _LOWERED = (str.maketrans("0123456789+-−()", to) for to in ("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾", "₀₁₂₃₄₅₆₇₈₉₊₋₋₍₎"))
_NUMERIC = regex.compile(r"[0-9+\-−(), ]*[0-9+\-−][0-9+\-−(), ]*")
_ORDINAL_ENDING = regex.compile(r"st|nd|rd|th|[eè]\w{0,3}|re|de|[oaºª]s?|\W*")


def raised(text: str, before: str) -> str:
    """
    >>> raised("-6", "10"), raised("n", "2"), raised("nd", "2"), raised("me", "M")
    ('⁻⁶', '^n', 'nd', 'me')
    """
    if _NUMERIC.fullmatch(text):
        return text.translate(_RAISED)
    is_power = text[:1].isdecimal() or (before[-1:].isdecimal() and not _ORDINAL_ENDING.fullmatch(text.strip().lower()))
    return f"^{text}" if is_power else text


def lowered(text: str) -> str:
    return text.translate(_LOWERED) if _NUMERIC.fullmatch(text) else text
