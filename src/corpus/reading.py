"""A user's document as sentences."""

from pathlib import Path

from ..formats.documents.texts import read_side
from ..formats.languages import require_language
from ..formats.text import DEFAULT_ENCODING


def read_sentences(path: str | Path, language: str, encoding: str = DEFAULT_ENCODING) -> list[str]:
    """The lines that `nearkin split` prints, of plain text, DOCX, HTML, Markdown, EPUB, SRT, VTT or PDF.

    >>> from nearkin.samples import SAMPLES
    >>> len(read_sentences(SAMPLES / "story.en.txt", "en")) >= 22
    True
    """
    require_language(language)
    sentences = read_side(Path(path).expanduser(), encoding).sentences(language)
    return [" ".join(sentence.splitlines()) for sentence in sentences]
