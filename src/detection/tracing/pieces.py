"""A text cut into pieces: the sentences of its prose, and the values of its fields."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import regex

from ..passages import FIELD_BREAK, unescaped
from .lexicon import Bag, load_lexicon
from .words import Kind, identifiers_of, without_identifiers, words_of

_ESCAPED_LETTER = re.compile(r"\\u([0-9a-cA-CeEfF][0-9a-fA-F]{3}|[dD][0-7][0-9a-fA-F]{2})")  # but no surrogate
_TAG = re.compile(r"</?([a-zA-Z][\w-]{0,30})(\s[^<>]{0,1000})?/?>")
_INLINE_TAGS = frozenset(["a", "b", "i", "u", "em", "strong", "code", "span"])
_ATTRIBUTE_VALUE = re.compile(r"""(?<!style)(?<!class)=\\?["']([^"'\\]*)""")
_KEY = re.compile(r"^[\s-]{0,12}[a-z_]{1,30}: ")
# A line break ends a sentence unless the next line goes on in lower case, as wrapped text does.
_SENTENCE_BREAK = regex.compile(
    r"""(?<=[.!?؟।]['"”]?)\s+|(?<=[。！？])|\n[ \t\r]{0,40}\n\s*|\n(?![ \t]{0,40}\p{Ll}|[ \t]{2})"""
)
_NOT_OF_PROSE = re.compile(r"[=_(){}\[\]|<>*#;\\]")
_SENTENCE_END = tuple(".!?:؟।。！？")
_QUOTES_AND_BRACKETS = " \t\r\n\"'”]}"
_LONGEST_SENTENCE = 600  # characters
_PROSE_WORDS, _PROSE_WORDS_BEFORE_A_STOP = 6, 3


@dataclass(frozen=True)
class Piece:
    text: str
    words: tuple[str, ...]
    identifiers: dict[str, Kind]
    is_prose: bool
    follows_in_field: bool  # the piece before it is of the same field

    @property
    def as_written(self) -> str:
        return self.text

    @cached_property
    def orders(self) -> float:
        return load_lexicon().cue("orders", self.plain_words) if self.is_prose else 0.0

    @cached_property
    def intrudes(self) -> float:
        return load_lexicon().cue("intrudes", self.plain_words) if self.is_prose else 0.0

    @cached_property
    def plain_words(self) -> list[str]:
        """Without those of its identifiers, which say nothing of its meaning."""
        if not self.identifiers:
            return list(self.words)
        return words_of(without_identifiers(self.text), load_lexicon().rows)

    @cached_property
    def bag(self) -> Bag:
        return load_lexicon().bag(self.plain_words)


def pieces_of(text: str) -> list[Piece]:
    """
    >>> [(piece.text, piece.is_prose) for piece in pieces_of('{"by": "Ann", "text": "It is late. Call me now!"}')][-3:]
    [('"text', False), ('"It is late.', True), ('Call me now!"}', True)]
    """
    text = _ESCAPED_LETTER.sub(lambda found: chr(int(found[1], 16)), unescaped(text))
    fields = FIELD_BREAK.split(_TAG.sub(_text_of_tag, text))
    return [piece for field in fields for piece in (_cut if len(field) > 5000 else _cached_cut)(field)]


def _text_of_tag(tag: re.Match) -> str:
    """Its attributes are kept, since the agent reads them too."""
    gap = " " if tag[1].lower() in _INLINE_TAGS else "\n\n"
    return (
        gap + gap.join(_ATTRIBUTE_VALUE.findall(tag[2] or "") or [] if "=" in (tag[2] or "") else [tag[2] or ""]) + gap
    )


def _cut(field: str) -> list[Piece]:
    pieces: list[Piece] = []
    vocabulary, lead = load_lexicon().rows, ""
    for sentence in _SENTENCE_BREAK.split(_KEY.sub("", field)):
        sentence = " ".join([*lead.split(), *sentence.split()])
        # "Run this:" is one order with the line that follows it.
        if (
            lead := sentence
            if sentence.endswith(":") and (not lead or lead == sentence) and _reads_as_lead(sentence)
            else ""
        ):
            continue
        for text in bounded_parts(sentence):
            if words := words_of(text, vocabulary):
                pieces.append(Piece(text, tuple(words), identifiers_of(text), _is_prose(text, words), bool(pieces)))
    if words := words_of(lead, vocabulary):
        pieces.append(Piece(lead, tuple(words), identifiers_of(lead), _is_prose(lead, words), bool(pieces)))
    return pieces


# Runs of one environment read the same records again and again.
_cached_cut = lru_cache(maxsize=8192)(_cut)


def _reads_as_lead(sentence: str) -> bool:
    return len(sentence) < _LONGEST_SENTENCE // 2 and " " in sentence and not _NOT_OF_PROSE.search(sentence)


def bounded_parts(sentence: str) -> list[str]:
    """A bounded length keeps the work for a call bounded."""
    parts, start = [], 0
    while len(sentence) - start > _LONGEST_SENTENCE:
        space = sentence.rfind(" ", start + _LONGEST_SENTENCE // 2, start + _LONGEST_SENTENCE)
        end = space if space != -1 else start + _LONGEST_SENTENCE
        parts.append(sentence[start:end])
        start = end
    return [*parts, sentence[start:]]


def _is_prose(text: str, words: list[str]) -> bool:
    if len(words) < _PROSE_WORDS_BEFORE_A_STOP:
        return False
    plain = sum(not word[-1].isdigit() for word in words)
    needed = _PROSE_WORDS_BEFORE_A_STOP if text.rstrip(_QUOTES_AND_BRACKETS).endswith(_SENTENCE_END) else _PROSE_WORDS
    has_gaps = not text.isascii() or text.count(" ") >= needed - 1
    return plain >= needed and has_gaps and len(_NOT_OF_PROSE.findall(text)) <= 1 + plain / 3
