"""SRT and WebVTT: what is said, without numbers, times or styles."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import regex

from ....errors import InputError
from ...languages import is_right_to_left
from ..left_out import LeftOut
from ..wrapping import ends_a_sentence, join_texts
from .markup import read_whole

_TIMES = re.compile(r"\s*(\d+:)?\d{1,2}:\d{1,2}[.,:]\d{1,3}\s*-->")
_STYLE = re.compile(
    r"<rt>[^<]*(</rt>)?|</?(b|i|u|s|c|v|font|span|lang|ruby)\b[^<>]*>|<[\d:.]+>|\{(\\|[a-z]:|/?[biu](?=\}))[^{}]*\}",
    re.I,
)
_HEADER = re.compile(r"WEBVTT|(Kind|Language|Region|Style):|X-TIMESTAMP-MAP|\d+$")
_LINE_BREAK = re.compile(r"\\N|<br ?/?>")
_NOT_SAID = re.compile(r"[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069♩♪♫♬]")  # direction marks, and music
_NEW_SPEAKER = re.compile(r"[-‐–—―](\s+|(?=[^\d\s-]))|>>\s*")
_STOP_FIRST = regex.compile(r"(?P<stop>[.!,:،…]+)\s*(?P<words>.*?)\s*(?P<dash>-?)")
_LINES_A_SENTENCE = 8


def read_subtitles(path: Path, encoding: str, left_out: LeftOut) -> Iterator[str]:
    """A sentence that runs over several cues is put together, if the file marks the ends of its sentences."""
    cues = _with_stops_last(_without_rolling(list(_cues(path, read_whole(path, encoding), left_out))))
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


def _cues(path: Path, text: str, left_out: LeftOut) -> Iterator[list[str]]:
    """Each cue's lines. Whatever stands before the times in a block is its number or its name."""
    if not any(map(_TIMES.match, text.splitlines())):
        raise InputError(f"{path} has no time codes, so it is no subtitle file. If it is plain text, name it .txt.")
    has_begun = False
    for block in re.split(r"\n\s*\n", text):
        lines = block.strip().splitlines()
        timed = [place for place, line in enumerate(lines) if _TIMES.match(line)]
        has_begun |= bool(timed)
        if not timed and (not has_begun or re.match(r"(WEBVTT|NOTE|STYLE|REGION)\b|\d+$", block.strip())):
            for line in () if re.match("STYLE|REGION", block.strip()) else lines:
                left_out.add("notes", "" if _HEADER.match(line) else line)
            continue
        for line in lines[: timed[0]] if timed else ():
            left_out.add("names of cues", line if " " in line.strip() and not _HEADER.match(line) else "")
        # A block without times goes on with a cue that held a blank line. One with several lacks its blank lines.
        for place, following in zip(timed or [-1], [*timed[1:], None], strict=True):
            said = lines[place + 1 : following]
            said = said[:-1] if following is not None and said and said[-1].strip().isdecimal() else said
            plain = _NOT_SAID.sub("", html.unescape(_STYLE.sub("", _LINE_BREAK.sub("\n", "\n".join(said)))))
            if said := [" ".join(line.split()) for line in plain.replace("\\h", " ").splitlines() if line.strip()]:
                yield said


def _without_rolling(cues: list[list[str]]) -> list[list[str]]:
    """Automatic captions scroll, so each cue begins with the lines that ended the one before."""
    repeated = [
        next((count for count in range(min(len(after), 4), 0, -1) if before[-count:] == after[:count]), 0)
        for before, after in pairwise(cues)
    ]
    if 2 * sum(map(bool, repeated)) < len(repeated) or not any(map(int.__lt__, repeated, map(len, cues[1:]))):
        return cues
    return [cue[count:] for cue, count in zip(cues, [0, *repeated], strict=True) if cue[count:]]


def _with_stops_last(cues: list[list[str]]) -> list[list[str]]:
    """For players that know no direction, Arabic is stored with its last mark first, and its dash last."""
    lines = [line for cue in cues for line in cue if is_right_to_left(line)]
    if sum(bool(re.match(r"[.!](?!\.)", line)) for line in lines) <= sum(line.endswith((".", "!")) for line in lines):
        return cues

    def mended(line: str) -> str:
        found = _STOP_FIRST.fullmatch(line) if is_right_to_left(line) else None
        return f"{found['dash']} {found['words']}{found['stop']}".strip() if found else line

    return [[*map(mended, cue)] for cue in cues]
