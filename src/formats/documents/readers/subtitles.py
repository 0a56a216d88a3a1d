"""SRT and WebVTT: what is said, without numbers, times or styles."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from ....errors import InputError
from ..wrapping import ends_a_sentence, join_texts
from .markup import read_whole

_TIMES = re.compile(r"\s*(\d+:)?\d{1,2}:\d{1,2}[.,:]\d{1,3}\s*-->")
_STYLE = re.compile(r"<rt>[^<]*(</rt>)?|</?(b|i|u|s|c|v|font|lang|ruby)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]*\}", re.I)
_NEW_SPEAKER = re.compile(r"[-–]\s*(?=[^\d\s-])")
_LINES_A_SENTENCE = 8


def read_subtitles(path: Path, encoding: str) -> Iterator[str]:
    """A sentence that runs over several cues is put together, if the file marks the ends of its sentences."""
    cues = list(_cues(path, read_whole(path, encoding)))
    is_punctuated = 3 * sum(ends_a_sentence(cue[-1]) for cue in cues) > len(cues)
    held: list[str] = []
    for cue in cues:
        if held and (not is_punctuated or ends_a_sentence(held[-1]) or len(held) >= _LINES_A_SENTENCE):
            yield join_texts(held)
            held = []
        for line in cue:
            if dash := _NEW_SPEAKER.match(line):
                yield join_texts(held)
                held = []
            held.append(line[dash.end() :] if dash else line)
    yield join_texts(held)


def _cues(path: Path, text: str) -> Iterator[list[str]]:
    """Each cue's lines. Whatever stands before the times in a block is its number, a header, a note or a style."""
    if not any(map(_TIMES.match, text.splitlines())):
        raise InputError(f"{path} has no time codes, so it is no subtitle file. If it is plain text, name it .txt.")
    for block in re.split(r"\n\s*\n", text):
        lines = block.strip().splitlines()
        timed = [place for place, line in enumerate(lines) if _TIMES.match(line)]
        if not timed and re.match(r"(WEBVTT|NOTE|STYLE|REGION)\b|\d+$", block.strip()):
            continue
        # A block without times goes on with a cue that held a blank line. One with several lacks its blank lines.
        for place, following in zip(timed or [-1], [*timed[1:], None], strict=True):
            said = lines[place + 1 : following]
            said = said[:-1] if following is not None and said and said[-1].strip().isdecimal() else said
            if said := [plain for line in said if (plain := html.unescape(_STYLE.sub("", line)).strip())]:
                yield said
