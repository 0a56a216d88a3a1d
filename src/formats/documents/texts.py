"""One side's file as a text, and two texts as a document."""

import re
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..languages import looks_swapped
from ..paths import format_suffix
from ..text import is_non_ascii_utf8
from .document import Document, read_text
from .limits import within_limits
from .readers import is_laid_out, read_paragraphs
from .splitting import split_paragraphs
from .wrapping import join_texts, unwrapped


class Text(NamedTuple):
    path: Path
    lines: list[str]
    is_laid_out: bool = False  # so that its lines are paragraphs

    def paragraphs(self, language: str) -> list[list[str]]:
        """The sentences of each."""
        paragraphs = split_paragraphs(self.lines if self.is_laid_out else list(unwrapped(self.lines)), language)
        within_limits(self.path, (sentence for paragraph in paragraphs for sentence in paragraph))
        return paragraphs

    def sentences(self, language: str) -> list[str]:
        return [sentence for paragraph in self.paragraphs(language) for sentence in paragraph]


def read_side(path: Path, encoding: str) -> Text:
    if not is_laid_out(path):
        return Text(path, read_text(path, encoding))
    paragraphs = read_paragraphs(path, encoding)
    if format_suffix(path) in (".md", ".markdown"):  # with no markup it is plain text, and keeps its line numbers
        lines = read_text(path, encoding)
        if join_texts(lines).split() == join_texts(paragraphs).split():
            return Text(path, lines)
    return Text(path, paragraphs, is_laid_out=True)


def document_of_texts(name: str, texts: tuple[Text, Text], languages: tuple[str, str], split: bool) -> Document:
    """If either side is laid out, both are running text."""
    source, target = texts
    if looks_swapped(" ".join(source.lines[:200])[:20_000], " ".join(target.lines[:200])[:20_000], languages):
        raise InputError(
            f"{source.path} seems to be in {languages[1]} and {target.path} in {languages[0]}. "
            "Swap the two files, or --src-lang and --tgt-lang."
        )
    if not (split or source.is_laid_out or target.is_laid_out):
        return Document(name, languages, source.lines, target.lines)
    sides = [text.paragraphs(language) for text, language in zip(texts, languages, strict=True)]
    sentences = [[sentence for paragraph in side for sentence in paragraph] for side in sides]
    numbers = [[number for number, paragraph in enumerate(side) for _ in paragraph] for side in sides]
    return Document(name, languages, sentences[0], sentences[1], paragraphs=(numbers[0], numbers[1]))


class Encodings(NamedTuple):
    both: str
    source: str | None = None
    target: str | None = None

    def read(self, path: Path, side: int) -> Text:
        own, flag = ((self.source, "--src-encoding"), (self.target, "--tgt-encoding"))[side]
        # A one-byte encoding reads any bytes without an error, so the flag that suits one side would garble the other.
        is_text = format_suffix(path) not in (".docx", ".epub", ".pdf")
        if own is None and is_text and not re.match(r"utf.?8|u8", self.both, re.I) and is_non_ascii_utf8(path):
            raise InputError(
                f"{path} is UTF-8, which --encoding {self.both} would garble. Give each side its own encoding with "
                f"--src-encoding and --tgt-encoding, here {flag} utf-8."
            )
        return read_side(path, own or self.both)
