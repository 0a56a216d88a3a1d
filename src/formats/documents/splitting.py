"""Running text into sentences. sentencex proposes the cuts, and the rules here mend the kinds that it gets wrong."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import regex
import sentencex

from ..languages import base_language, normalise
from .abbreviations import BEFORE_A_NUMBER, ERAS, NEVER_LAST, OPENERS, WRITE_ORDINALS_WITH_A_STOP
from .wrapping import CLOSERS, words_of

# sentencex makes no cut between quotation marks, so it is not shown them.
_QUOTE = regex.compile(r"[\"“”„«»‹›「」『』]|(?<!\p{L})['‘’]|['‘’](?!\p{L})")
# A semicolon is Greek's question mark, and a colon stands in for Armenian's full stop.
_END = rf"(?P<stop>[\p{{Sentence_Terminal}}…;:\u037e]++)(?P<closers>(?:[{CLOSERS}\p{{Cf}}]|\s[»›](?=\s|$))*+)"
_ENDING = regex.compile(rf"{_END}(?P<space>\s*+)")
_BEFORE_A_WORD = regex.compile(r"^\W+|^\p{L}{1,2}['’]")  # a bracket, or an elided article
_NEXT_WORD = regex.compile(r"[^\w§]*(?P<word>\w+|§)(?P<stop>\.?)")
_ITEM_NUMBER = regex.compile(r"\W*(\d{1,3}(\.\d{1,3})*|[IVXivx]{1,6}|\p{L})\W*")
_ORDINAL = regex.compile(r"(\d{1,2}\.)?\d{1,3}|[IVXL]{1,6}")
_DOTTED = regex.compile(r"(\p{L}{1,3}\.)+\p{L}{1,2}")
_QUOTED_ON = ("と", "って")  # what follows a Japanese quotation within a sentence
_LOOKED_AT = 60
_BEFORE_THE_PRONOUN = set("am was do did have had can could will would should than nor".split())


def split_paragraphs(paragraphs: Sequence[str], language: str) -> list[list[str]]:
    """The sentences of each paragraph that has any."""
    language = base_language(language)
    # A word that the text also has in lower case is no name, so with a capital it opens a sentence.
    openers = {word.capitalize() for word in words_of(paragraphs) if word.islower() and len(word) > 1}
    openers |= OPENERS.get(language, set())
    cut = ([each for each in _sentences(paragraph, language, openers) if normalise(each)] for paragraph in paragraphs)
    return [sentences for sentences in cut if sentences]


def _sentences(paragraph: str, language: str, openers: Collection[str]) -> Iterator[str]:
    proposed = _proposed_cuts(paragraph, language)
    begins, is_cased = 0, not paragraph.islower()
    for ending in _ENDING.finditer(paragraph):
        before = paragraph[max(begins, ending.start() - _LOOKED_AT) : ending.start()]
        following = _NEXT_WORD.match(paragraph, ending.end(), ending.end() + _LOOKED_AT)
        if following is None or (is_cased and following["word"][0].islower()):
            continue
        if ending.start() - begins < _LOOKED_AT and ending["stop"] == "." and _ITEM_NUMBER.fullmatch(before):
            continue
        if ending["closers"] and paragraph.startswith((*_QUOTED_ON, ",", "،", "，", "、", ";"), ending.end()):
            continue
        verdict = _is_an_end(before, following, language, openers) if ending["stop"] == "." else None
        if verdict is not None and not ending["space"]:
            verdict = False
        if following.start("word") in proposed if verdict is None else verdict:
            cut = _before_opening_quotes(ending)
            yield paragraph[begins:cut].strip()
            begins = cut
    yield paragraph[begins:].strip()


def _proposed_cuts(paragraph: str, language: str) -> set[int]:
    """The places of the words before which sentencex would cut."""
    unquoted = _QUOTE.sub(" ", paragraph)
    starts = _starts_of(sentencex.segment(language, unquoted), unquoted)
    found = (_NEXT_WORD.match(paragraph, start, start + _LOOKED_AT) for start in starts)
    return {word.start("word") for word in found if word}


def _starts_of(pieces: Iterable[str], text: str) -> Iterator[int]:
    place = 0
    for piece in filter(None, map(str.strip, pieces)):
        place = max(text.find(piece, place), place)
        yield place
        place += len(piece)


def _before_opening_quotes(ending: regex.Match) -> int:
    """With no space to tell by, as in Chinese, a mark that opens a quotation goes with the next sentence."""
    opening = None if ending["space"] else regex.search("[“‘]", ending["closers"])
    return ending.start("closers") + opening.start() if opening else ending.end()


def _is_an_end(before: str, following: regex.Match, language: str, openers: Collection[str]) -> bool | None:
    """Whether a full stop ends a sentence. None leaves that to sentencex."""
    *_, earlier, last = "", "", *before.split()
    last = _BEFORE_A_WORD.sub("", last)
    after = following["word"]
    opens = after in openers and not following["stop"]
    if last in ERAS and (earlier[-1:].isdecimal() or "." in last):
        return True
    if regex.fullmatch(r"\d+(م|هـ)", last):
        return True
    if last.lower() in NEVER_LAST:
        return False
    if last.lower() in BEFORE_A_NUMBER and (after[0].isdecimal() or regex.fullmatch("§|[IVXL]{2,}|[VX]", after)):
        return False
    if language in WRITE_ORDINALS_WITH_A_STOP and _ORDINAL.fullmatch(last):
        return opens
    if language == "en" and last == "I" and earlier in _BEFORE_THE_PRONOUN:
        return True
    if (len(last) == 1 and last.isalpha() and _may_be_an_initial(last)) or _DOTTED.fullmatch(last):
        return opens
    return None


def _may_be_an_initial(letter: str) -> bool:
    return letter.isupper() or regex.match(r"[\p{Arabic}\p{Hebrew}]", letter) is not None
