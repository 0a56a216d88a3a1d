"""One side of a document, from a file of any format, and two of them as a `Document`."""

from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..languages import looks_swapped
from ..paths import format_suffix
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
