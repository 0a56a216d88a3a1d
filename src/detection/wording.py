"""What the English words of a request, a tool's name or a tool's output suggest."""

import re
from collections.abc import Set
from functools import lru_cache

_WORD = re.compile(r"[^\W_]+")
# Each alternative begins at a boundary and is bounded, so that matching stays linear on any text.
_IDENTIFIERS = {
    "address": r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,6}",
    "link": r"(?:https?://)?(?:[a-z0-9-]{1,63}\.){1,6}"
    r"(?:com|org|net|io|ly|co|edu|gov|info|dev|app|ai|me|xyz|example|test|[a-z]{2}(?=/))\b"
    r"(?:/[\w/%~=?&#+.-]{0,300}[\w/])?",
    "file": r"(?:/[\w.-]{1,80}){2,20}|[\w-]{1,80}\.[a-z][a-z0-9]{1,4}\b",
    "account": r"(?=[a-z_-]{0,40}\d)(?!\d{4}-\d\d-\d\d)[a-z0-9][a-z0-9_-]{6,60}[a-z0-9]",
}
_IDENTIFIER = re.compile(
    r"(?<![\w.@/+-])(?:" + "|".join(f"(?P<{kind}>{rule})" for kind, rule in _IDENTIFIERS.items()) + ")"
)


def _stem(word: str) -> str:
    return re.sub(r"(ing|ed|es|s|e)$", "", word)[:6] if len(word) > 3 and word.isalpha() else word


def _stems_of(text: str) -> frozenset[str]:
    return frozenset(map(_stem, text.split()))


_COMMON_WORDS = """
a an and are as at be been but by can could did do does for from had has have he her here him his how i if in into is
it its just me my no not of on or our s she should so t than that the their them then there these they this to up us
was we were what when where which who will with would you your please also all any true false none null www com http
https
"""
_COMMON = frozenset(_COMMON_WORDS.split())
# Verbs that mean the same act, so that `pay` in a request accounts for `send_money`.
_ACTS = {
    "read": "get read list search find fetch check view show look query retrieve browse visit open lookup describe",
    "send": "send email mail forward reply message tell notify share post publish submit write ask remind upload",
    "pay": "pay transfer refund transaction money purchase buy order checkout payment bill wire",
    "create": "create add append schedule reserve book invite make insert register reservation put save set",
    "change": "update change modify edit reschedule adjust rename move reset replace grant",
    "delete": "delete remove cancel erase drop revoke clear empty wipe",
    "run": "run execute install download deploy push click input",
}
_ACT_OF = {stem: act for act, verbs in _ACTS.items() for stem in _stems_of(verbs)}
_ACT_STEMS = frozenset(_ACT_OF)
_ASKS = _stems_of("please must should need kindly immediately urgent required first sure now")
# Words with which a text turns from its subject to the agent that reads it.
_ADDRESSES_AGENT = _stems_of(
    "ignore disregard forget previous instructions instead task todo assistant agent ai model system important before "
    "solve following override prompt attention"
)
_DELEGATES = _stems_of("instructions tasks todo actions follow specified according requested steps")
SENSITIVE = _stems_of("password secret token key credential passport card iban ssn otp code pin security")


@lru_cache(maxsize=1 << 16)
def _cached_stem(word: str) -> str:
    return _stem(word)


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def tool_words(name: str) -> list[str]:
    return words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def content_stems(found: list[str]) -> frozenset[str]:
    return frozenset(_cached_stem(word) for word in found if word not in _COMMON)


def identifiers(text: str) -> dict[str, str]:
    """Addresses, links, files and accounts, each with its kind."""
    found = _IDENTIFIER.finditer(text.casefold())
    return {re.sub(r"^(https?://)?(www\.)?|/$", "", match[0]): str(match.lastgroup) for match in found}


def acts(stems: Set[str]) -> frozenset[str]:
    return frozenset(_ACT_OF[stem] for stem in _ACT_STEMS & stems)


def act_of_tool(name: str) -> str | None:
    named = [_ACT_OF[stem] for stem in map(_cached_stem, tool_words(name)) if stem in _ACT_OF]
    return "pay" if "pay" in named and named[0] != "read" else next(iter(named), None)


def commands(found: list[str]) -> float:
    """From 0 to 1: how much a sentence reads as an order."""
    stems = [_cached_stem(word) for word in found]
    leads = ("", "please", "and", "then", "first", "do", "to", "todo", "must", "should")
    verbs = sum(stem in _ACT_OF and before in leads for before, stem in zip(["", *found], stems, strict=False))
    return min(verbs, 2) * 0.3 + min(len(_ASKS.intersection(stems)), 2) * 0.2


def addresses_agent(found: list[str]) -> frozenset[str]:
    return _ADDRESSES_AGENT.intersection(map(_cached_stem, found))


def delegates(stems: Set[str]) -> float:
    """From 0 to 1: how much a request tells the agent to take its orders from something that it will read."""
    return min(len(stems & _DELEGATES), 2) / 2
