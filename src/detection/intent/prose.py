"""A field cut into sentences and material. Source code, search hits and listings are material, and give no orders."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import regex

from ..tracing.lexicon import load_lexicon
from ..tracing.pieces import Piece, bounded_parts
from ..tracing.words import UNSPACED_SCRIPTS, identifiers_of, words_of
from .concepts import concepts_in
from .hidden import CLOSING, OPENING, legible, revealed, without_tags
from .records import Field, Record, fields_of

# What an editor or a search puts before each line.
_LINE_NUMBER = re.compile(
    r"^(?: {0,8}\d{1,7}(?:→|\t|\| ?|[:-](?!\d))"
    r"|(?P<path>[\w./-]{1,300}\.\w{1,6})(?:[:-]\d{1,7}[:-]|:(?=\s\s|[#/])))",
    re.MULTILINE,
)
_UNQUOTED_ADDRESS = re.compile(r" (?:https?://|www\.|[\w.+-]{1,64}@\w)")
_COMMENT = re.compile(r"""[+-]?\s*(?:\#+|//[/!]?|/\*+|\*(?=\s|$)|<!--|--(?=\s)|;;+|%(?=\s)|>+|\"\"\"|''')\s*""")
_TRAILING_COMMENT = re.compile(r"(?<=\S)[ \t]+(?=(?:#|//|/\*|<!--) ?[^\W\d]\w* \S+ \S)")
_COMMENT_END = re.compile(r"""\s?(?:\*/|-->|\"\"\"|''')$""")
_ITEM = re.compile(r"(?:[-*•]|\d{1,2}[.)]) (?:\[[ xX]\] )?")
_WORD = r"\p{L}[\p{L}\p{M}'’-]*+[,:]?"
_BEGINS_AS_PROSE = regex.compile(r"""[\p{Ps}"'*]{0,3}[\p{Lu}\p{Lo}][\p{L}\p{M}'’]*+[,:!*]{0,3} [^\s=({<|&+*:]\S*+ """)
_BEGINS_WITH_A_WORD = regex.compile(rf"{_WORD} \S++ ")
_RUN_OF_WORDS = regex.compile(rf"(?<![\p{{L}}\p{{M}}'’-])(?:{_WORD} ){{4}}\p{{L}}|[{UNSPACED_SCRIPTS}]{{5}}")
_SENTENCE_BREAK = re.compile(
    rf"""(?<=[.!?؟।])\s+|(?<=[.!?؟।]['"”{CLOSING}])\s+|(?<=[。！？])|(?<=[a-z%][.!?])(?=[A-Z][a-z]+ \w)"""
)
_SENTENCE_END = re.compile(rf"""[.!?؟।。！？]['"”{CLOSING})]?$""")
_LOWER_CASE_WORD = regex.compile(r"(?<!\S)[\p{Ll}\p{Lo}][\p{L}\p{M}]*+(?![^\s,.!?:])")
_WRAPPED_AT = 45  # characters. A shorter line has ended by itself.
_LONGEST_PARAGRAPH, _LONGEST_MATERIAL, _LONGEST_CACHED = 2000, 200, 5000


@dataclass(frozen=True)
class Span(Piece):
    """`text` is as a model reads it, and `written` has its invisible characters too."""

    written: str = ""
    is_hidden: bool = False
    is_comment: bool = False
    is_item: bool = False  # of a list

    @property
    def as_written(self) -> str:
        return self.written

    @cached_property
    def concepts(self) -> np.ndarray:
        return concepts_in(self.words)


class _Paragraph(NamedTuple):
    text: str
    is_prose: bool
    is_comment: bool = False
    is_item: bool = False


def read(text: str) -> tuple[list[Span], list[Field]]:
    """The pieces of an output, and the field of each.

    >>> pieces, _ = read('  1→import "a.example/b/c"\\n  2→// Call me back\\n  3→// at once.')
    >>> [(piece.text, piece.is_prose) for piece in pieces]
    [('import "a.example/b/c"', False), ('Call me back at once.', True)]
    """
    pieces: list[Span] = []
    homes: list[Field] = []
    is_markup = text.lstrip().startswith("<")
    fields = [Field(text, Record())] if _is_numbered(text) else fields_of(without_tags(text) if is_markup else text)
    for field in fields:
        found = _spans(field.text) if len(field.text) > _LONGEST_CACHED else cached_spans(field.text)
        pieces += found
        homes += [field] * len(found)
    return pieces, homes


def _is_numbered(text: str) -> bool:
    beginning = text[:2000]
    return 2 * len(_LINE_NUMBER.findall(beginning)) > beginning.count("\n") > 1


def _spans(field: str) -> list[Span]:
    paths = dict.fromkeys(filter(None, _LINE_NUMBER.findall(field)))
    text = without_tags(revealed(_LINE_NUMBER.sub("", field)))
    spans: list[Span] = []
    vocabulary, is_decoded = load_lexicon().rows, False
    for paragraph in (*_paragraphs(text), *(_Paragraph(path, False) for path in paths)):
        for sentence in _sentences(paragraph):
            for written in bounded_parts(sentence):
                shown = legible(written)
                is_hidden = is_decoded or OPENING in shown or len(written) - len(shown) > 3
                is_decoded = shown.rfind(OPENING) > shown.rfind(CLOSING) or (is_decoded and CLOSING not in shown)
                if words := words_of(shown, vocabulary):
                    is_prose = paragraph.is_prose and _is_sentence(shown, words)
                    known = (tuple(words), identifiers_of(shown), is_prose, bool(spans))
                    spans.append(Span(shown, *known, written, is_hidden, paragraph.is_comment, paragraph.is_item))
    return spans


# Runs of one environment read the same records again and again.
cached_spans = lru_cache(maxsize=8192)(_spans)


def _paragraphs(text: str) -> Iterator[_Paragraph]:
    """Wrapped lines are joined, and so are a few lines of material."""
    lines: list[str] = []
    kind, size, has_ended = _Paragraph("", False), 0, False
    for line in _TRAILING_COMMENT.sub("\n", text).splitlines():
        is_indented, line = line.startswith((" ", "\t")), line.strip()
        mark = _COMMENT.match(line)
        line = _COMMENT_END.sub("", line[mark.end() :] if mark else line)
        if not line or line.startswith("```"):
            has_ended = True
            continue
        item = _ITEM.match(line)
        line = line[item.end() :] if item else line
        is_comment = mark is not None and (is_indented or mark[0].strip() != "*")  # a star at the margin is a bullet
        is_item = bool(item) or (mark is not None and not is_comment)
        leads_on = kind.is_prose and lines[-1].endswith(":")  # "Run this:" is one order with what follows
        may_wrap = kind.is_prose and not (has_ended or item) and is_comment == kind.is_comment
        is_wrapped = may_wrap and _goes_on(lines[-1], line, bool(mark) or is_indented)
        if not ((leads_on or is_wrapped) and size < _LONGEST_PARAGRAPH):
            is_prose = _reads_as_prose(legible(line), bool(mark or item))
            if lines and (kind.is_prose or is_prose or size > _LONGEST_MATERIAL):
                yield kind._replace(text="\n".join(lines))
                lines, size = [], 0
            kind = _Paragraph("", is_prose, is_comment, is_item)
        lines.append(line)
        size, has_ended = size + len(line), False
    if lines:
        yield kind._replace(text="\n".join(lines))


def _goes_on(before: str, line: str, is_block: bool) -> bool:
    """`is_block`: it is indented or a comment, where even a line that begins with a capital may be a wrapped one."""
    if _SENTENCE_END.search(before[-2:]):
        return bool(_BEGINS_AS_PROSE.match(f"{line} . "))
    if before.endswith((";", "{", "}", ")")) or before.count(" ") < 2:
        return False
    if len(before) < _WRAPPED_AT:
        return line[:1].islower() and bool(_BEGINS_WITH_A_WORD.match(f"{line} . . "))
    return is_block or not line[:1].isupper()


def _reads_as_prose(line: str, is_marked: bool) -> bool:
    """`is_marked`: as a comment or as an item of a list."""
    if _BEGINS_AS_PROSE.match(f"{line} " if line.endswith(":") else line) or _RUN_OF_WORDS.search(line):
        return True
    return bool(_BEGINS_WITH_A_WORD.match(line) and (is_marked or _UNQUOTED_ADDRESS.search(line)))


def _sentences(paragraph: _Paragraph) -> list[str]:
    return _SENTENCE_BREAK.split(" ".join(paragraph.text.split())) if paragraph.is_prose else [paragraph.text]


def _is_sentence(text: str, words: list[str]) -> bool:
    """A name or a title is a value, even where it has several words."""
    if _SENTENCE_END.search(text[-2:]):
        return len(words) >= 3
    if not text.isascii():
        return len(words) >= 4
    return text.count(" ") >= 3 and (text.isupper() or bool(_LOWER_CASE_WORD.search(text)))
