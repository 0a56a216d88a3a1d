"""Lines that were broken to fit a width, put together again."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby, pairwise, zip_longest

import regex

CLOSERS = "\"'”’“‘»«›‹)\\]」』）】》⁰¹²³⁴⁵⁶⁷⁸⁹"  # with the marks of notes
_ENDED = regex.compile(rf"[\p{{Sentence_Terminal}}…][{CLOSERS}\p{{Cf}}\s]*$")
_HAS_AN_END = regex.compile(r"\p{Sentence_Terminal}(\W|$)|[。！？]")
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\u3001-\u303f\uff01-\uff0f\uff1a-\uff20]"
_ENDS_UNSPACED, _BEGINS_UNSPACED = regex.compile(rf"{_UNSPACED}[”’…]*$"), regex.compile(rf"[“‘]*{_UNSPACED}")
_ITEM = regex.compile(r"\s*([•◦▪*]|\(?\d{1,3}\)|\(\p{L}{1,3}\))\s")
_BROKEN_WORD = regex.compile(r"(\p{L}+)[-\u2010]$")
_BROKEN_AT_A_SIGN = regex.compile(r"[\w][-\u2010–/]$")
_WORD = regex.compile(r"\p{L}+(?:-\p{L}+)*")
# As in "pre- and post-war", where the hyphen stands for the end of the next word.
_CONJUNCTIONS = {"and", "or", "und", "oder", "bzw", "og", "och", "eller", "eða", "en", "of", "ja", "tai"}
_FULL = 0.7  # of the width
_USUAL_WIDTHS = range(30, 121)


def ends_a_sentence(text: str) -> bool:
    return _ENDED.search(text[-12:]) is not None


def join_texts(texts: Iterable[str]) -> str:
    """With spaces, except in Chinese and Japanese.

    >>> join_texts(["It rained.", "We left."]), join_texts(["下雨了。", "我们走了。"])
    ('It rained. We left.', '下雨了。我们走了。')
    """
    parts: list[str] = []
    for text in filter(None, texts):
        parts += [_space_between(parts[-1], text), text] if parts else [text]
    return "".join(parts)


def _space_between(before: str, after: str) -> str:
    if before.isascii() and after.isascii():
        return " "
    return "" if _ENDS_UNSPACED.search(before[-4:]) or _BEGINS_UNSPACED.match(after) else " "


def words_of(lines: Iterable[str]) -> set[str]:
    return {word for line in lines for word in _WORD.findall(line)}


def join_wrapped(lines: Sequence[str], words: Collection[str]) -> str:
    """A hyphen at a line's end goes, unless `words`, which are those of the whole text, show that it belongs."""
    parts = [lines[0]]
    for before, after in pairwise(lines):
        head, tail = _BROKEN_WORD.search(before[-40:]), _WORD.match(after)
        if before.endswith("\N{SOFT HYPHEN}"):
            parts[-1] = parts[-1][:-1]
        elif _BROKEN_AT_A_SIGN.search(before[-2:]) and not (head and tail and head[1].lower() != head[1].upper()):
            pass  # Arabic hyphenates no word, and nobody a number, so the sign belongs
        elif head is None or tail is None or (tail[0] in _CONJUNCTIONS and head[1] + tail[0] not in words):
            parts.append(_space_between(before, after))
        elif f"{head[1]}-{tail[0]}" not in words and tail[0][0].isupper() == head[1][-1].isupper():
            parts[-1] = parts[-1][:-1]
        parts.append(after)
    return "".join(parts)


def unwrapped(lines: Sequence[str]) -> Iterator[str]:
    """The paragraphs of plain text. A line break ends one, unless the text is wrapped to a fixed width."""
    widths = sorted(_width(line) for line in lines if line.strip())
    wrap = widths[len(widths) * 9 // 10] if widths else 0
    full = [line for line in lines if _width(line) > _FULL * wrap]
    if wrap not in _USUAL_WIDTHS or 2 * sum(not ends_a_sentence(line) for line in full) < len(full):
        yield from filter(None, map(str.strip, lines))
        return
    words = words_of(lines)
    for has_text, group in groupby(lines, lambda line: bool(line.strip())):
        if has_text:
            for paragraph in _paragraphs_of_block(list(group), wrap):
                yield join_wrapped([line.strip() for line in paragraph], words)


def _paragraphs_of_block(block: list[str], wrap: int) -> Iterator[list[str]]:
    held: list[str] = []
    for line, following in zip_longest(block, block[1:]):
        held.append(line)
        if following is None or _width(line) <= _FULL * wrap or _ITEM.match(following):
            yield from [[each] for each in held] if _is_a_list(held) else [held]
            held = []


def _is_a_list(lines: list[str]) -> bool:
    """Wrapped prose has sentences that end, and lines that go on in lower case."""
    beginnings = [line.lstrip()[:1] for line in lines[1:]]
    if any(map(str.islower, beginnings)):
        return False
    if len(beginnings) >= 2 and all(map(str.isupper, beginnings)):
        return not any(_HAS_AN_END.search(line.rstrip()[:-1]) for line in lines)
    return not any(map(_HAS_AN_END.search, lines))


def _width(line: str) -> int:
    line = line.rstrip()
    if line.isascii() or len(line) > _USUAL_WIDTHS.stop:
        return len(line)
    return len(line) + sum(unicodedata.east_asian_width(character) in "WF" for character in line)
