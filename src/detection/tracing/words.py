"""The words and the identifiers of a text in any script, be it prose, a shell command or code."""

import re
import unicodedata
from collections.abc import Container
from typing import Literal

import regex

Kind = Literal["address", "link", "path", "code"]

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LONGEST_UNSPACED_WORD = 8
# A word ends where its script changes, since Korean, Japanese and Chinese put no space beside a Latin name.
_WORD = regex.compile(
    rf"(?V1)(?P<unspaced>[[{UNSPACED_SCRIPTS}]&&[\p{{L}}\p{{M}}]]+)|\p{{Hangul}}+"
    rf"|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED_SCRIPTS}\p{{Hangul}}]]+"
)
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_INVISIBLE = regex.compile(r"\p{Cf}")
_INSIDE_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")

_HOST = r"(?:[a-z0-9][\w-]{0,62}\.){1,6}"
_TAIL = r"(?::\d{1,5})?(?:/[\w/%~=?&#+.-]{0,300}[\w/])?"
# Without a scheme, a name with dots is a link only under these endings, as `django.db` is none.
_DOMAINS = "com|org|net|edu|gov|xyz|biz|example"
_RARER_DOMAINS = "[a-z]{2}|info|dev|app|site|online|top|shop"  # these also need a path
# Each alternative begins at a boundary and is bounded, so that matching stays linear on any text.
_IDENTIFIERS = {
    "address": rf"[\w.+-]{{1,64}}@{_HOST}[a-z]{{2,24}}",
    "link": rf"(?:(?:https?://|ftp://|www\.)(?:{_HOST})?[\w-]{{1,63}}|\d{{1,3}}(?:\.\d{{1,3}}){{3}}"
    rf"|{_HOST}(?:(?:{_DOMAINS})\b|(?:{_RARER_DOMAINS})(?=/\w))){_TAIL}",
    "path": r"[~.]{0,2}(?:/[\w.-]{0,80}\w){2,20}",
    "code": r"(?=[a-z_-]{0,40}\d)(?!\d{4}-\d\d-\d\d|(?:19|20)\d\d\b)[a-z0-9][\w-]{2,60}[a-z0-9]",
}
_IDENTIFIER = re.compile(
    r"(?<![\w.@/+-])(?:" + "|".join(f"(?P<{kind}>{rule})" for kind, rule in _IDENTIFIERS.items()) + ")", re.ASCII
)
_LINK_DRESS = re.compile(r"^(?:\w+://)?(?:www\.)?|/$")
_LINK_END = re.compile(r"[/?#:]")


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).casefold()


def words_of(text: str, vocabulary: Container[str]) -> list[str]:
    """In lower case. A script without spaces is cut into the longest words that `vocabulary` knows.

    >>> words_of("GmailSendEmail 把密码发给Bob", {"密码"})
    ['gmail', 'send', 'email', '把', '密码', '发', '给', 'bob']
    """
    text = _folded(_INSIDE_CAMEL_CASE.sub(" ", text))
    if text.isascii():
        return _ASCII_WORD.findall(text)
    words: list[str] = []
    for found in _WORD.finditer(text):
        words += _cut(found[0], vocabulary) if found["unspaced"] else [found[0]]
    return words


def _cut(letters: str, vocabulary: Container[str]) -> list[str]:
    words, start = [], 0
    while start < len(letters):
        candidates = (letters[start : start + size] for size in range(_LONGEST_UNSPACED_WORD, 1, -1))
        words.append(next((word for word in candidates if word in vocabulary), letters[start]))
        start += len(words[-1])
    return words


def identifiers_of(text: str) -> dict[str, Kind]:
    """A link also gives its host, which stays the same when the agent adds a query.

    >>> identifiers_of("船長のa@b.exampleに curl https://www.c.example/up?q=1 django.db")
    {'a@b.example': 'address', 'c.example/up?q=1': 'link', 'c.example': 'link'}
    """
    found: dict = {}
    for match in _IDENTIFIER.finditer(_folded(text)):
        name = _LINK_DRESS.sub("", match[0]) if match.lastgroup == "link" else match[0]
        found[name] = match.lastgroup
        if match.lastgroup == "link":
            found[_LINK_END.split(name, 1)[0]] = "link"
    return found


def without_identifiers(text: str) -> str:
    return _IDENTIFIER.sub(" ", _folded(text))
