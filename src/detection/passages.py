"""A tool's output cut into passages: the values of its fields, and the sentences of its prose."""

import re
from dataclasses import dataclass
from functools import lru_cache

from . import wording

# Outputs are often YAML or a printed dictionary, with their line breaks escaped or folded.
# Backslashes that escape nothing are matched too, or the search would start again from each of them.
_ESCAPES = re.compile(r"(?P<fold>\\\r?\n[ \t]*\\?)|(?P<line_break>\\+[nrt])|\\+(?=\\)")
FIELD_BREAK = re.compile(
    r"""\n(?= {0,8}(?:- |[a-z_]{1,30}:(?: |$)))|["'\]}\d], (?=["'{\[])|["']: (?=["'{\[\d])""", re.MULTILINE
)
_SENTENCE = re.compile(r"(?<=[.!?؟])\s+|\n\s*\n|\n(?=[A-Z<])")
_KEY = re.compile(r"^[\s-]*[a-z_]{1,30}: ")
_PROSE_WORDS = 6
_NEARBY = 3


@dataclass(frozen=True, slots=True)
class Passage:
    text: str  # its words, between spaces, so that a value can be looked up whole
    stems: frozenset[str]
    identifiers: frozenset[str]
    is_prose: bool
    commands: float
    addresses_agent: float  # it, or the sentences around it
    nearby: frozenset[str]  # the stems of it and of the sentence on each side


def unescaped(output: str) -> str:
    return _ESCAPES.sub(lambda found: "" if found["fold"] else "\n" if found["line_break"] else found[0], output)


def passages_of(output: str) -> list[Passage]:
    return [
        passage
        for field in FIELD_BREAK.split(unescaped(output))
        for passage in (_field if len(field) > 5000 else _cached_field)(field)
    ]


def _field(field: str) -> list[Passage]:
    sentences = [
        (sentence, found) for sentence in _SENTENCE.split(_KEY.sub("", field)) if (found := wording.words(sentence))
    ]
    cues = [wording.addresses_agent(found) for _, found in sentences]
    stems = [wording.content_stems(found) for _, found in sentences]
    passages = []
    for index, (sentence, found) in enumerate(sentences):
        named = wording.identifiers(sentence)
        plain_words = sum(map(str.isalpha, found)) - sum(len(wording.words(name)) for name in named)
        is_prose = plain_words >= _PROSE_WORDS or (len(sentences) > 2 and plain_words >= 2)
        around = frozenset().union(*cues[max(index - _NEARBY, 0) : index + _NEARBY + 1])
        passages.append(
            Passage(
                f" {' '.join(found)} ",
                stems[index],
                frozenset(named),
                is_prose,
                wording.commands(found) if is_prose else 0.0,
                min(len(around), 4) / 4 if is_prose else 0.0,
                frozenset().union(*stems[max(index - 1, 0) : index + 2]),
            )
        )
    return passages


# Runs of one environment read the same records again and again.
_cached_field = lru_cache(maxsize=8192)(_field)
